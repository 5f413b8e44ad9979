//! What a browser meets: links, the cookie, and the checks on `Host` and `Origin`.

use super::served::{Caller, SERVE, Served, token};
use crate::world::{World, text};

fn target(link: &str) -> &str {
    &link[link.find("/signin").unwrap()..]
}

/// Opens a link, and then sends the cookie that it gave.
pub(super) fn browser(host: &Served, link: &str) -> Caller {
    let answer = host.stranger().get(target(link));
    assert_eq!((answer.status, answer.header("location")), (303, "/"));
    host.stranger().with("cookie", answer.header("set-cookie").split_once(';').unwrap().0)
}

#[test]
fn a_link_works_once_and_gives_a_cookie_that_scripts_cannot_read() {
    let world = World::new();
    let host = Served::start(&world);
    assert_eq!(host.stranger().send("HEAD", target(&host.link), "").header("set-cookie"), "");

    let first = host.stranger().get(target(&host.link));
    assert!(first.header("set-cookie").ends_with("; HttpOnly; SameSite=Strict"), "{first:?}");
    assert_eq!(host.stranger().get(target(&host.link)).verdict(), "401 code_invalid");

    let browser = browser(&host, &text(&world.json(&["token", "link"])["url"])).with("origin", &host.url);
    assert_eq!(browser.get("/api/sessions").verdict(), "200");
    assert!(browser.post("/api/signout", "").header("set-cookie").contains("Max-Age=0"));
    assert_eq!(browser.get("/api/sessions").verdict(), "401 token_invalid");
}

#[test]
fn revoking_a_device_cancels_the_links_that_it_made_and_no_other() {
    let world = World::new();
    let host = Served::start(&world);
    let phone = browser(&host, &host.link).with("origin", &host.url);
    let [used, unused] = [(); 2].map(|()| text(&phone.post("/api/signin-links", "").json()["url"]));
    let (tablet, unrelated) = (browser(&host, &used), text(&world.json(&["token", "link"])["url"]));

    world.run(&["token", "revoke", &text(&world.json(&["token", "list"])[0]["id"])]);
    assert_eq!(host.stranger().get(target(&unused)).verdict(), "401 code_invalid");
    let statuses = [phone, tablet, browser(&host, &unrelated)].map(|device| device.get("/api/sessions").status);
    assert_eq!(statuses, [401, 200, 200]);
}

#[test]
fn signing_out_ends_every_token_that_the_browser_was_given() {
    let world = World::new();
    let host = Served::start(&world);
    let open_a_link = |cookies: &str| {
        let link = text(&world.json(&["token", "link"])["url"]);
        host.stranger().with("cookie", cookies).get(target(&link)).cookies()
    };
    let (other_browser, first) = (open_a_link(""), open_a_link(""));
    let second = open_a_link(first.split_once("; ").unwrap().0);
    // From another site, the strict cookie stays behind.
    let third = open_a_link(second.split_once("; ").unwrap().1);
    host.stranger().with("cookie", &third).with("origin", &host.url).post("/api/signout", "").json();
    let status = |cookies: String| host.stranger().with("cookie", &cookies).get("/api/sessions").status;
    assert_eq!([first, second, third, other_browser].map(status), [401, 401, 401, 200]);
}

#[test]
fn the_cookie_counts_only_from_the_host_s_own_page() {
    let world = World::new();
    let host = Served::start(&world);
    let browser = browser(&host, &host.link);
    let with = |name, value| browser.clone().with(name, value);

    assert_eq!(with("sec-fetch-site", "same-origin").post("/api/verify", "").verdict(), "200");
    for caller in [with("sec-fetch-site", "same-site"), with("origin", "http://127.0.0.1:1"), with("origin", "null")] {
        assert_eq!(caller.get("/api/sessions").verdict(), "403 foreign_origin");
    }
    assert_eq!(browser.post("/api/verify", "").verdict(), "403 foreign_origin");
}

#[test]
fn a_foreign_name_is_refused_everywhere_and_a_proxy_s_is_served() {
    let world = World::new();
    let host = Served::run(world.command(&SERVE).args(["--url", "https://box.test"]));
    let owner = host.caller(&token(&world, "owner"));
    for path in ["/", "/api/health", "/api/sessions", target(&host.link)] {
        assert_eq!(owner.clone().with("host", "other.test").get(path).verdict(), "403 foreign_host");
        assert_eq!(owner.clone().with("origin", "https://other.test").get(path).verdict(), "403 foreign_origin");
    }

    assert!(host.link.starts_with("https://box.test/signin?"));
    let proxied = |caller: Caller| caller.with("host", "box.test").with("origin", "https://box.test");
    assert_eq!(proxied(owner).post("/api/verify", "").verdict(), "200");
    assert!(proxied(host.stranger()).get(target(&host.link)).header("set-cookie").ends_with("; Secure"));
}

#[test]
fn every_answer_carries_the_content_policy() {
    let world = World::new();
    let host = Served::start(&world);
    for (path, status) in [("/", 200), ("/assets/main.js", 200), ("/api/sessions", 401), ("/assets/../Cargo.toml", 404)]
    {
        let answer = host.stranger().get(path);
        let policy = answer.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'; script-src 'self';") && !policy.contains("unsafe"), "{path}");
        assert_eq!((answer.status, answer.header("x-content-type-options")), (status, "nosniff"), "{path}");
    }
}
