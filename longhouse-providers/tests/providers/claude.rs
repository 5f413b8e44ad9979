use longhouse_providers::claude::provider;

#[test]
fn fixtures_read_as_scripted() {
    crate::fixtures::check_all("claude", provider);
}
