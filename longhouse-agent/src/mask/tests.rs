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

#[test]
fn the_users_patterns_add_to_the_rule() {
    let mask = Mask::new(&["ACME-[0-9]+".into(), "pin (?<secret>[0-9]{4})".into(), "x*".into()]).unwrap();
    assert_eq!(mask.text("é ACME-12, pin 1234, A_TOKEN=ACME-1b"), "é [masked], pin [masked], A_TOKEN=[masked]");
    assert!(Mask::new(&["(".into()]).unwrap_err().to_string().contains("unclosed group"));
}
