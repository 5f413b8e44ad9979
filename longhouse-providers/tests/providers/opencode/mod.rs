mod bad_databases;
mod changes;
mod home;
mod layouts;
mod live;
mod rendering;
mod typed_events;
mod v2;
mod writer;

#[test]
fn fixtures_read_as_scripted() {
    crate::fixtures::check_all("opencode", longhouse_providers::opencode::provider);
}
