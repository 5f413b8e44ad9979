use longhouse_providers::opencode::provider;

#[test]
fn fixtures_read_as_scripted() {
    crate::fixtures::check_all("opencode", provider);
}
