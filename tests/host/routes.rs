//! Every route, who may call it, and a request that it understands. A new route needs a row here.

use super::served::{Answer, Caller};

/// The kinds of token are those of `docs/host.md`. `local` keeps it for the person who runs the host.
/// A `reader` may call what both an `owner` and a `machine` may, unless the row says `writes`.
/// What destroys comes last.
const TABLE: &str = r#"
GET    /api/health                                  | open
GET    /api/public/provider-certification           | open
GET    /signin                                      | open                       | code=unknown
GET    /api/openapi.json                            | owner machine
GET    /api/events                                  | owner machine
GET    /api/sessions                                | owner machine              | all&limit=0
GET    /api/search                                  | owner machine              | q=leak
GET    /api/suggest                                 | owner machine              | q=walrsu+oceolt+quokak
GET    /api/recall                                  | owner machine              | q=leak
GET    /api/files                                   | owner machine              | path=/srv/pool.rs
POST   /api/blame                                   | owner machine              | {"changes":[{"files":[{"path":"pool.rs"}]}]}
POST   /api/report                                  | owner machine              | {"since":"2020-01-01"}
GET    /api/sessions/{id}/diff                      | owner machine
GET    /api/usage                                   | owner machine              | by=project
GET    /api/quota                                   | owner machine
GET    /api/tripwires                               | owner machine              | since=2026-01-01
GET    /api/tripwires/limits                        | owner machine
GET    /api/prices                                  | owner machine
POST   /api/prices/update                           | local owner
GET    /api/projects                                | owner machine
GET    /api/short-ids                               | owner machine
POST   /api/tools                                   | owner machine coordination | {"tool":"recall","arguments":{"query":"leak"}}
GET    /api/sessions/{id}                           | owner machine              | branches
GET    /api/sessions/{id}/summary                   | owner machine
GET    /api/sessions/{id}/children                  | owner machine
GET    /api/sessions/{id}/family                    | owner machine
GET    /api/sessions/{id}/events                    | owner machine
GET    /api/sessions/{id}/find                      | owner machine              | q=leak&kinds=prompt,reply
GET    /api/sessions/{id}/tail                      | owner machine
GET    /api/sessions/{id}/export                    | owner machine              | unmasked
GET    /api/sessions/{id}/raw                       | owner machine
GET    /api/sessions/{id}/handoff                   | owner machine
GET    /api/sessions/{id}/resume                    | owner machine
POST   /api/sessions/{id}/questions                 | owner hook                 | {"prompt":"Which?","request_key":"k"}
GET    /api/sessions/{id}/questions                 | owner machine hook
GET    /api/wall                                    | owner machine              | since=2026-01-01
GET    /api/sessions/{id}/status                    | owner machine
GET    /api/sessions/{id}/wait                      | owner machine              | until=blocked&timeout_ms=1000
GET    /api/sessions/{id}/screen                    | owner
POST   /api/sessions/{id}/answer                    | owner                      | {"answers":["Teal"]}
POST   /api/sessions/{id}/send                      | owner                      | {"text":"Go on"}
GET    /api/sessions/{id}/turn                      | owner machine              | request_id=k&timeout_ms=1000
POST   /api/sessions/{id}/unqueue                   | owner
POST   /api/terminate                               | owner                      | {"sessions":["{id}"]}
POST   /api/sessions/{id}/steer                     | owner                      | {"text":"Go on"}
POST   /api/sessions/{id}/inject                    | owner                      | {"text":"Pears cost 4."}
POST   /api/sessions/{id}/interrupt                 | owner
POST   /api/sessions/{id}/terminate                 | owner
POST   /api/sessions/{id}/close                     | owner
POST   /api/sessions/{id}/reopen                    | owner
PATCH  /api/sessions/{id}                           | owner                      | {"title":"Renamed"}
POST   /api/sessions/{id}/restore                   | local owner                | {"dry_run":true}
POST   /api/sessions/{id}/resume                    | owner
GET    /api/launch                                  | owner
POST   /api/sessions/{id}/resume-as                 | owner                      | {"provider":"codex"}
POST   /api/launch                                  | owner                      | {"provider":"claude","folder":"/","machine":"{machine}"}
POST   /api/run                                     | owner                      | {"session":"{id}","prompt":"Go on"}
POST   /api/run/report                              | owner                      | {"session":"{id}","prompt":"Go on"}
GET    /api/providers                               | local owner machine
GET    /api/services                                | local owner machine
GET    /api/doctor                                  | local owner machine
POST   /api/notify                                  | local owner
GET    /api/agents                                  | local owner machine
GET    /api/agents/provider-capabilities            | local owner machine
GET    /api/agents/provider-capability-proofs       | local owner machine
GET    /api/agents/provider-capability-proofs/blobs/{sha256} | local owner machine
POST   /api/internal/provider-capability-proofs     | local publisher            | {}
POST   /api/proofs/audit                            | local owner
GET    /api/machines                                | owner machine
POST   /api/link/v1/enrolment                       | machine                    | {"machine":"{machine}","name":"box","control":"off"}
POST   /api/link/v1/copy                            | machine
POST   /api/link/v1/inventory                       | machine
POST   /api/link/v1/ends                            | machine                    | {"manifests":[]}
POST   /api/link/v1/shipments                       | machine                    | {}
POST   /api/link/v1/forget                          | machine                    | {"sessions":["{id}"]}
POST   /api/link/v1/orders                          | machine                    | {"holding":[]}
POST   /api/link/v1/report                          | machine                    | {"states":{},"behind":0,"behind_for_seconds":0}
POST   /api/link/v1/outcome                         | machine                    | {"id":"none","outcome":{"done":null}}
POST   /api/link/v1/kin                             | machine                    | {"sessions":["{id}"]}
POST   /api/link/v1/evidence                        | machine                    | {"machine":"{machine}","sessions":[["{id}",{"unwanted":false,"streams":[]}]]}
POST   /api/sync                                    | owner
POST   /api/verify                                  | owner
POST   /api/rebuild                                 | owner
POST   /api/embed                                   | owner
POST   /api/repairs/interaction.expire_due.v2       | owner                      | {"session_id":"{id}"}
POST   /api/repairs/storage.cursor.activity.repair.v2 | owner                    | {"session_id":"{id}"}
POST   /api/repairs/clocks                          | owner                      | {"session_id":"{id}"}
GET    /api/tokens                                  | owner
POST   /api/tokens                                  | owner                      | {"kind":"machine"}
POST   /api/sessions/{id}/tokens                    | owner machine writes       | {"kind":"hook"}
POST   /api/signin-links                            | owner
GET    /api/whoami                                  | owner
GET    /api/devices                                 | owner
PATCH  /api/devices/{token}                         | owner                      | {"name":"Renamed"}
GET    /api/push/key                                | owner
PUT    /api/push/subscription                       | owner                      | {"endpoint":"","keys":{"p256dh":"","auth":""}}
POST   /api/devices/{token}/trial                   | owner
DELETE /api/push/subscription                       | owner
DELETE /api/tokens/{token}                          | owner
POST   /api/forget                                  | owner                      | {"sessions":["{id}"],"yes":true}
DELETE /api/link/v1/enrolment                       | machine
DELETE /api/machines/{machine}                      | owner
POST   /api/signout                                 | owner
"#;

#[derive(Debug)]
pub(super) struct Route {
    pub(super) method: &'static str,
    pub(super) path: &'static str,
    pub(super) access: Vec<&'static str>,
    /// A query, or else a body.
    pub(super) example: &'static str,
}

/// What a request names.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub(super) session: &'a str,
    pub(super) machine: &'a str,
    pub(super) token: &'a str,
}

pub(super) fn routes() -> impl Iterator<Item = Route> {
    TABLE.trim().lines().map(|line| {
        let mut columns = line.split('|').map(str::trim);
        let (method, path) = columns.next().unwrap().split_once(' ').unwrap();
        let mut access: Vec<_> = columns.next().unwrap().split(' ').collect();
        if let Some(place) = access.windows(2).position(|pair| pair == ["owner", "machine"]) {
            access.insert(place + 2, "reader");
        }
        if access.contains(&"writes") {
            access.retain(|word| !matches!(*word, "writes" | "reader"));
        }
        Route { method, path: path.trim(), access, example: columns.next().unwrap_or_default() }
    })
}

impl Route {
    pub(super) fn name(&self) -> String {
        format!("{} {}", self.method, self.path)
    }

    pub(super) fn names_something(&self) -> bool {
        self.path.contains('{') || self.example.contains("{id}") || self.example.contains("{machine}")
    }

    /// Sends `input` as the query of a `GET`, or else as the body.
    pub(super) fn call(&self, caller: &Caller, subject: Subject, input: &str) -> Answer {
        let fill = |text: &str| {
            let text = text.replace("{id}", subject.session).replace("{machine}", subject.machine);
            text.replace("{token}", subject.token).replace("{sha256}", &"0".repeat(64))
        };
        match self.method {
            "GET" => caller.get(&fill(&format!("{}?{input}", self.path))),
            method => caller.send(method, &fill(self.path), &fill(input)),
        }
    }
}
