//! Comma-separated values that a spreadsheet will not run.

use super::text::harmless;

/// Untrusted text as one field. What could be taken for a formula gets an apostrophe before it.
pub(crate) fn text(value: &str) -> String {
    let value = harmless(value).replace(['\n', '\t'], " ");
    let guard = if value.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    if value.contains([',', ';', '"']) {
        format!("\"{guard}{}\"", value.replace('"', "\"\""))
    } else {
        format!("{guard}{value}")
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_stays_one_inert_field() {
        for (value, field) in [
            ("shop", "shop"),
            ("=1+1", "'=1+1"),
            ("\r\t@SUM(A1)", "' @SUM(A1)"),
            ("-a,\"b\"\n=c", "\"'-a,\"\"b\"\" =c\""),
        ] {
            assert_eq!(super::text(value), field);
        }
    }
}
