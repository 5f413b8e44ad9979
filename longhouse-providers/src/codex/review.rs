//! A reviewer's answer, which is one JSON object.

use serde::Deserialize;

#[derive(Deserialize)]
struct Review {
    findings: Vec<Finding>,
    overall_correctness: String,
    #[serde(default)]
    overall_explanation: String,
}

#[derive(Deserialize)]
struct Finding {
    title: String,
    #[serde(default)]
    body: String,
    code_location: Option<Location>,
}

#[derive(Deserialize)]
struct Location {
    absolute_file_path: String,
    line_range: Option<Lines>,
}

#[derive(Deserialize)]
struct Lines {
    start: u64,
    end: u64,
}

/// The verdict and then each finding, if `reply` is a review.
pub(super) fn findings(reply: &str) -> Option<String> {
    let reply = reply.trim();
    let json = reply.strip_prefix("```json").and_then(|rest| rest.strip_suffix("```")).unwrap_or(reply).trim_start();
    if !json.starts_with('{') {
        return None;
    }
    let review: Review = serde_json::from_str(json).ok()?;
    let mut paragraphs = vec![review.overall_explanation];
    for Finding { title, body, code_location } in review.findings {
        let position = code_location.map(|Location { absolute_file_path: path, line_range }| match line_range {
            Some(Lines { start, end }) => format!("\n{path}:{start}-{end}"),
            None => format!("\n{path}"),
        });
        paragraphs.push(format!("{title}{}\n{body}", position.unwrap_or_default()));
    }
    if !review.overall_correctness.is_empty() {
        paragraphs.push(format!("Verdict: {}", review.overall_correctness));
    }
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    (!paragraphs.is_empty()).then(|| paragraphs.join("\n\n"))
}
