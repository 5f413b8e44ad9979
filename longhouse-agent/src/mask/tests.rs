use super::*;

/// Joined to a prefix at run time, so that no scanner takes this file for a leak.
const BODY: &str = "Zq7Lm2Xc9Vb4Nk1Jh8Gf5Ds3Ap6Ow0Ie2Ur7Yt4Q";

#[test]
fn tokens_are_masked_wherever_they_stand() {
    let prefixes =
        ["sk-ant-api03-", "sk-proj-", "sk-", "sk_live_", "ghp_", "github_pat_", "glpat-", "xoxb-12-", "AIza"];
    let others = [format!("AKIA{}", BODY[..16].to_uppercase()), format!("eyJ{BODY}.eyJ{BODY}.{BODY}")];
    for token in prefixes.iter().map(|prefix| format!("{prefix}{BODY}")).chain(others) {
        for place in ["@", "use @, then", "a\\n@", "(@) @", "密钥@了", "x%3D@"] {
            assert_eq!(Mask::default().text(&place.replace('@', &token)), place.replace('@', MASKED), "{token}");
        }
    }
}

#[test]
fn values_are_masked_and_their_names_stay() {
    for (place, secret) in [
        ("PORT=80\nDB_PASSWORD=§\nDEBUG=1", "correct horse battery"),
        ("12\tSTRIPE_KEY=§", "two words"),
        ("export PGPASSWORD='§' && psql", "a b"),
        ("command: GH_TOKEN=§ gh pr list", "abc"),
        ("+SECRET_KEY_BASE=§", "0123abcd"),
        ("db_password=§", "swordfish"),
        ("postgres://app:§@db:5432/shop", "p@ss:word"),
        ("redis://:§@cache", "ab/cd+ef"),
        (r#"{"apiKey": "§", "id": 7}"#, r#"open\"sesame"#),
        (r#""{\"client_secret\":\"§\"}""#, "opensesame"),
        ("aws_secret_access_key = §", BODY),
        ("  password: §\n  user: app", "swordfish"),
        ("mysql --password § shop", "hunter2"),
        ("/cb?access_token=§&page=2", "a1b2c3d4"),
        ("curl -H 'Authorization: Basic §' x", "YTpiYw=="),
        ("curl -s -u admin:§ x", "pw"),
        ("Set-Cookie: §", "sid=31d4; Secure"),
    ] {
        assert_eq!(Mask::default().text(&place.replace('§', secret)), place.replace('§', MASKED));
    }
}

#[test]
fn a_link_to_a_conversation_loses_its_id() {
    let uuid = "0b5e7c1a-93d2-4f60-8a17-c4e2d9b63f05";
    for (start, id) in [
        ("claude.ai/code/", format!("session_01{}", &BODY[..22])),
        ("claude.ai/share/", uuid.into()),
        ("chatgpt.com/share/", uuid.into()),
        ("chatgpt.com/codex/tasks/", format!("task_e_{BODY}")),
        ("opncd.ai/share/", BODY[..8].into()),
    ] {
        assert_eq!(Mask::default().text(&format!("at https://{start}{id}.")), format!("at https://{start}{MASKED}."));
    }
    for page in ["https://claude.ai/code", "https://claude.ai/code/settings", "https://chatgpt.com/codex/settings"] {
        assert_eq!(Mask::default().text(page), page);
    }
}

#[test]
fn a_uri_that_only_names_something_is_no_secret() {
    for place in ["accessToken = \"§\"", "token: §", "CLIENT_SECRET=§", "{\"password\": \"§\"}"] {
        for name in
            ["urn:ietf:wg:oauth:2.0:oob", "urn:oasis:names:tc:SAML:2.0:ac:classes:Password", "tag:example.org,2026:v2"]
        {
            let text = place.replace('§', name);
            assert_eq!(Mask::default().text(&text), text);
        }
        for secret in
            ["urn:uuid:0b5e7c1a-93d2-4f60-8a17-c4e2d9b63f05", &format!("urn:ietf:params:{BODY}"), "urn:hunter2"]
        {
            assert_eq!(Mask::default().text(&place.replace('§', secret)), place.replace('§', MASKED));
        }
    }
}

#[test]
fn a_private_key_is_masked_whole_or_cut() {
    let [begin, end] = ["BEGIN", "END"].map(|edge| format!("-----{edge} OPENSSH PRIVATE KEY-----"));
    for key in [
        format!("{begin}\n{BODY}\nAb==\n{end}"),
        format!("{begin}\\n{BODY}\\n{end}"),
        format!("{begin}\nid.pem:2:{BODY}\nid.pem:3:{end}"),
        format!("{begin}\n2\t{BODY}\n3\t{BODY}"),
        format!("{BODY}\n{BODY}\nAb==\n{end}"),
    ] {
        assert_eq!(Mask::default().text(&format!("<{key}>")), "<[masked]>");
    }
}

#[test]
fn colour_codes_do_not_hide_a_secret() {
    assert_eq!(Mask::default().text(&format!("\x1b[31mghp_\x1b[0m{BODY}")), MASKED);
}

#[test]
fn hashes_ids_and_code_are_left_alone() {
    for text in [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
        "GIT_SHA=9fceb02d0ae5 SESSION_ID=3f2c1a9e-7b4d-4e8f-9a6b-1c2d3e4f5a6b PWD=/home/dev",
        "toolu_8a492cd9b8a84f79845fbd97 msg_01XFDUDYJgAACzvnptvVoYEL",
        "task-runner_configuration_with_a_long_name sk-learn-is-a-library-for-python",
        "MAX_TOKENS=4096 input_tokens: 1234567 TOKEN_URL=https://example.test/token",
        "let token = lexer.next_token(); password: String, secret: Option<Vec<u8>>",
        "connect(user=user, password=self.password)\n    token=token,",
        "API_KEY=$API_KEY make; TOKEN=${{ secrets.TOKEN }} https://app:${PASSWORD}@db",
        "if token == other2 { Token::Ident32 }",
        "git@example.test:shop.git ssh://git@example.test:22/x http://localhost:8080/users/@me",
        "A key starts with -----BEGIN RSA PRIVATE KEY----- and so on.",
    ] {
        assert_eq!(Mask::default().text(text), text);
    }
}

/// Characters of an alphabet, different for each seed.
fn noise(seed: u64, alphabet: &str, length: usize) -> String {
    let next =
        |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407));
    let states = std::iter::successors(Some(seed), next).skip(2).take(length);
    states.map(|state| char::from(alphabet.as_bytes()[(state >> 33) as usize % alphabet.len()])).collect()
}

const ALPHANUMERIC: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

/// The lines of a list of cases, in which `⏎` is a line end.
fn cases(list: &str) -> impl Iterator<Item = String> {
    list.lines().filter(|line| !line.is_empty()).map(|line| line.replace('⏎', "\n"))
}

#[track_caller]
fn assert_all_masked(places: impl Iterator<Item = String>, secrets: &[String]) {
    let mut wrong = Vec::new();
    for place in places {
        let masked = secrets.iter().map(|secret| (secret, Mask::default().text(&place.replace('§', secret))));
        let mut mistakes = masked.filter(|(_, masked)| *masked != place.replace('§', MASKED));
        wrong.extend(mistakes.next().map(|(secret, masked)| format!("{place:?} with {secret} gives {masked:?}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn each_issuer_is_known_by_its_form_alone() {
    // `{a40}` is 40 letters and digits, `{x40}` hexadecimal digits, and `{A40}` capitals and digits.
    let forms = "ABSK{a120} xyz7Q~{a34} sntryu_{x64} dapi{x32} glsa_{a32}_{x8} HRKU-AA{a58} PMAK-{x24}-{x34} \
        glcbt-1_{a20} glpat-{a27}.01{x7} sha256~{a43} sb_secret_{a31} 123456789:AA{a33} ops_eyJ{a250} p8e-{a32} \
        pat{a14}.{x64} LTAI{a20} AKCp{a69} ATATT3{a186} 4b1d{a38} CLOJARS_{x60} dop_v1_{x64} dp.pt.{a43} \
        duffel_live_{a43} dt0c01.{A24}.{A64} EZAK{a54} EAAM{a100} fo1_{a43} fm2_{a100} glc_{a60} hf_{a34} pul-{x40} \
        {a14}.atlasv1.{a67} API-{A26} pscale_tkn_{a43} rubygems_{x48} xkeysib-{x64}-{a16} shpca_{x32} sgp_{x40} \
        SK{x32} hvb.{a140} s.{a24} NRAK-{A27} A3-{A6}-{A11}-{A5}-{A5}-{A5} sq0atp-{a22} xoxe.xoxp-1-{A164}";
    for form in forms.split_whitespace() {
        let token = |seed| {
            let fill = |piece: &str| match piece.split_once('}') {
                Some((run, rest)) => {
                    let alphabet = match &run[..1] {
                        "a" => ALPHANUMERIC,
                        "A" => &ALPHANUMERIC[26..],
                        _ => "0123456789abcdef",
                    };
                    noise(seed, alphabet, run[1..].parse().unwrap()) + rest
                }
                None => piece.to_owned(),
            };
            form.split('{').map(fill).collect::<String>()
        };
        assert_all_masked(cases("see § here\n\"§\""), &Vec::from_iter((0..20).map(token)));
    }
}

#[test]
fn a_password_is_masked_whole_in_any_syntax() {
    let mut secrets =
        ["hunter22", "Marigold", "CorrectHorseBattery", "Sage5&Tarragon2", "p@55w0rd!x"].map(String::from).to_vec();
    secrets.extend((0..50).map(|seed| noise(seed, ALPHANUMERIC, 16)));
    assert_all_masked(cases(include_str!("cases/passwords.txt")), &secrets);
}

#[test]
fn a_setting_can_hold_spaces_and_brackets() {
    let secrets = ["amber otter lantern", "Thyme7!(Fennel9)", "a1[b2]{c3}<d4>", "äpfel&birnen7"].map(String::from);
    let places = "password: §\n    DB_PASSWORD: §  # rotate\n7\tpassword = §\n+  - SMTP_PASS=§\n<password>§</password>";
    assert_all_masked(cases(places), &secrets);
}

#[test]
fn in_yaml_a_password_can_look_like_a_variable() {
    let secrets = ["my_secret_password", "MyPassword", "blue.sky.rain", "superSecretPass"].map(String::from);
    assert_all_masked(cases("  password: §\nDB_PASSWORD: §"), &secrets);
}

#[test]
fn a_random_value_is_masked_beside_a_weaker_name() {
    let secrets = (0..50).flat_map(|seed| [noise(seed, ALPHANUMERIC, 40), noise(seed, "0123456789abcdef", 32)]);
    assert_all_masked(cases(include_str!("cases/keys.txt")), &Vec::from_iter(secrets));
}

#[test]
fn ordinary_code_and_prose_stay_readable() {
    let changed = cases(include_str!("cases/ordinary.txt")).map(|text| (Mask::default().text(&text), text));
    assert_eq!(Vec::from_iter(changed.filter(|(masked, text)| masked != text)), []);
}

#[test]
fn an_argument_is_judged_by_its_name() {
    let arguments = |secret: &str| {
        serde_json::json!({
            "login": { "user": "dev", "password": secret, "max_tokens": 4096 },
            "env": [{ "name": "DB_PASSWORD", "value": secret }, { "name": "LOG_LEVEL", "value": "verbose" }],
            "headers": { "Authorization": format!("Basic {secret}"), "X-Api-Key": secret },
            "argv": ["redis-cli", "-a", secret, "ping"],
            "more": ["two words", "--password", secret],
            "script": format!("cd shop\nexport API_TOKEN={secret}\n"),
        })
    };
    let mut value = arguments("Marigold");
    Mask::default().json("", &mut value, &mut Vec::new());
    assert_eq!(value, arguments(MASKED));
}

#[test]
fn no_mixture_of_names_quotes_and_wide_characters_makes_it_panic() {
    let pieces: Vec<_> = "password|KEY|api key|token|--pw|kind: Secret|data:|mysql -p|:|=| |  |\n|\\n|\\|\"|'|`|é|→|：|<|>|</|(|,|-|1\t|a1b2c3|${"
        .split('|').chain(["|"]).collect();
    for seed in 0..5000 {
        let choices = noise(seed, &ALPHANUMERIC[..pieces.len()], 12);
        let text: String = choices.chars().map(|choice| pieces[ALPHANUMERIC.find(choice).unwrap()]).collect();
        let masked = Mask::default().text(&text);
        assert!(masked == text || masked.contains(MASKED), "{text:?}");
    }
}

#[test]
fn the_users_patterns_add_to_the_rule() {
    let mask = Mask::new(&["ACME-[0-9]+".into(), "pin (?<secret>[0-9]{4})".into(), "x*".into()]).unwrap();
    assert_eq!(mask.text("é ACME-12, pin 1234, A_TOKEN=ACME-1b"), "é [masked], pin [masked], A_TOKEN=[masked]");
    assert!(Mask::new(&["(".into()]).unwrap_err().to_string().contains("unclosed group"));
}
