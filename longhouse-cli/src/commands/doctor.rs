use longhouse::Diagnose;
use longhouse_agent::ConfigError;
use longhouse_agent::doctor::{Finding, Severity};
use longhouse_core::NoHome;

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::style::{self, paint};
use crate::output::text::{harmless, name_of};
use crate::output::{self, units};

/// Where the message starts, after the severity and the topic.
const MARGIN: usize = 22;

/// The lack of a context is among the things that it explains.
pub(crate) fn run(context: Outcome<Context>, json: bool) -> Outcome {
    let findings = match context {
        Ok(context) => context.longhouse.doctor(Diagnose {})?,
        // The defaults cannot stand in: they would import what the settings exclude.
        Err(Failure::Error(error)) if error.cause::<ConfigError>().is_some() => {
            vec![Finding::failure("settings", error, "correct it; nothing else is checked until then")]
        }
        Err(Failure::Error(error)) if error.cause::<NoHome>().is_some() => {
            vec![Finding::failure("home", &error, error.hint.as_deref().unwrap_or_default())]
        }
        Err(failure) => return Err(failure),
    };
    let count = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
    let (failures, warnings) = (count(Severity::Failure), count(Severity::Warning));
    if json {
        output::json(&findings)?;
    } else {
        let verdict = match failures + warnings {
            0 => "Nothing is wrong.".into(),
            _ => format!("{}, {}.", units::several(failures, "failure"), units::several(warnings, "warning")),
        };
        output::print(&format!("{}\n{verdict}\n", findings.iter().map(entry).collect::<String>()))?;
    }
    if failures == 0 { Ok(()) } else { Err(Failure::passing_on(1)) }
}

fn entry(finding: &Finding) -> String {
    let style = match finding.severity {
        Severity::Ok => style::PERSON,
        Severity::Note => style::ACCENT,
        Severity::Warning => style::WARNING,
        Severity::Failure => style::ERROR,
    };
    let newline = format!("\n{:MARGIN$}", "");
    let severity = paint(style, format_args!("{:<8}", name_of(&finding.severity)));
    let message = harmless(&finding.message).replace('\n', &newline);
    let way_out = finding.way_out.as_ref().map(|text| format!("{newline}{}", paint(style::FAINT, harmless(text))));
    format!("{severity} {:<12} {message}{}\n", finding.topic, way_out.unwrap_or_default())
}
