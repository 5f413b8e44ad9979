use longhouse_providers::codex::provider;

#[test]
fn fixtures_read_as_scripted() {
    crate::fixtures::check_all("codex", provider);
}
