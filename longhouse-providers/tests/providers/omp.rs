use longhouse_providers::omp::{pi_provider, provider};

#[test]
fn omp_fixtures_read_as_scripted() {
    crate::fixtures::check_all("omp", provider);
}

#[test]
fn pi_fixtures_read_as_scripted() {
    crate::fixtures::check_all("pi", pi_provider);
}
