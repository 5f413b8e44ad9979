//! Where pushes may go, and what a push service's failure costs. `many/push.rs` has what is sent.

use serde_json::{Value, json};

use super::push_service::PushService;
use super::served::{Caller, Served, token};
use crate::transcript::Transcript;
use crate::world::{World, list, text, wait_until};

/// The home has no session and no trial is asked for, so nothing is ever sent to these addresses.
#[test]
fn only_the_browsers_services_and_named_origins_can_be_subscribed_to() {
    let (world, service) = (World::new(), PushService::start());
    world.configure("push.origins = ['https://push.example.test:8443/']");
    let host = Served::start(&world);
    let owner = host.caller(&token(&world, "owner"));
    let subscribe = |field: &str, value: &str| {
        let mut subscription = service.subscription("phone");
        subscription["endpoint"] = "https://push.example.test:8443/a".into();
        *subscription.pointer_mut(field).unwrap() = value.into();
        owner.send("PUT", "/api/push/subscription", &subscription.to_string())
    };
    for endpoint in [
        "https://fcm.googleapis.com/fcm/send/a",
        "https://updates.push.services.mozilla.com/wpush/v2/a",
        "https://web.push.apple.com:443/a",
        "https://wns2-par02p.notify.windows.com/w/?token=a",
        "https://PUSH.example.test:8443/a",
    ] {
        assert_eq!(subscribe("/endpoint", endpoint).verdict(), "200", "{endpoint}");
    }
    for (field, value, cause) in [
        ("/endpoint", "http://fcm.googleapis.com/private", "push.origins"),
        ("/endpoint", "https://fcm.googleapis.com:8443/private", "push.origins"),
        ("/endpoint", "https://fcm.googleapis.com.example.test/private", "push.origins"),
        ("/endpoint", "https://notpush.apple.com/private", "push.origins"),
        ("/endpoint", r"https://example.test\.push.apple.com/private", "push.origins"),
        ("/endpoint", "https://push.example.test/private", "push.origins"),
        ("/endpoint", &format!("{}/private", service.origin), "push.origins"),
        ("/endpoint", "https://fcm.googleapis.com@example.test/private", "user name"),
        ("/endpoint", "file:///private", "https URL"),
        ("/endpoint", &format!("https://fcm.googleapis.com/{}", "a".repeat(4096)), "4096"),
        ("/keys/p256dh", "AAAA", "P-256"),
        ("/keys/auth", "AAAA", "16 bytes"),
    ] {
        let answer = subscribe(field, value);
        assert_eq!(answer.verdict(), "400 invalid_request", "{value}");
        assert!(answer.text.contains(cause) && !answer.text.contains("private"), "{value}: {}", answer.text);
    }

    let key = owner.get("/api/push/key").json();
    drop(host);
    assert_eq!(Served::start(&world).caller(&token(&world, "owner")).get("/api/push/key").json(), key);
    world.configure("push.origins = ['push.example.test']");
    assert!(world.attempt(&["sessions"]).stderr.contains("is not an origin"));
}

fn device(owner: &Caller, name: &str) -> Value {
    list(owner.get("/api/devices").json()).into_iter().find(|device| device["name"] == name).unwrap()
}

#[test]
fn a_service_that_fails_costs_only_its_device_and_is_shown() {
    let (world, service) = (World::new(), PushService::start());
    Transcript::new("leak").prompt("Fix it").save(&world);
    world.configure(&service.settings());
    let host = Served::start(&world);
    let owner = host.caller(&token(&world, "owner"));
    for name in ["hanging", "refusing", "moved", "gone", "flaky", "revoked", "phone"] {
        service.subscribe(&host.caller(&token(&world, &format!("owner --name {name}"))), name);
    }
    world.run(&["token", "revoke", &text(&device(&owner, "revoked")["id"])]);
    let ask = |prompt| owner.post("/api/sessions/leak/questions", json!({ "prompt": prompt })).json();
    let failure = |name| {
        wait_until("a failure is shown", || device(&owner, name)["push"]["last"]["failure"].is_string());
        text(&device(&owner, name)["push"]["last"]["failure"])
    };

    ask("Which colour?");
    service.pushes("hanging", 1);
    service.pushes("phone", 1);
    assert_eq!(device(&owner, "hanging")["push"]["last"], Value::Null, "the phone had to wait for it");
    assert!(failure("gone").contains("is gone"));
    assert_eq!(device(&owner, "gone")["push"]["on"], false);
    assert!(failure("refusing").starts_with("the push service answered 403: bad "));
    assert!(!failure("refusing").contains(char::is_control));
    assert_eq!(failure("moved"), "the push service answered 307");
    let [refused, repeated] = service.pushes("flaky", 2).try_into().unwrap();
    assert_eq!(refused, repeated);

    ask("Which size?");
    assert!(text(&service.pushes("phone", 2)[1]["body"]).ends_with("Which size?"));
    assert!(failure("hanging").contains("did not answer within 10 seconds"));
    assert_eq!(["gone", "revoked", "elsewhere"].map(|name| service.pushes(name, 0).len()), [1, 0, 0]);
    assert_eq!(device(&owner, "flaky")["push"]["last"]["failure"], Value::Null);

    let trial = |name| owner.post(&format!("/api/devices/{}/trial", text(&device(&owner, name)["id"])), "");
    assert_eq!(trial("phone").json()["failure"], Value::Null);
    assert_eq!(trial("gone").verdict(), "404 not_found");
    world.configure("");
    assert!(text(&trial("phone").json()["failure"]).contains("push.origins"));
    assert_eq!(service.titles("phone", 3)[2..], ["Longhouse"]);
}
