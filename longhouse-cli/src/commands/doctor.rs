use longhouse_agent::doctor::{self, Finding, Severity};

use crate::context::{self, Context, Globals, block_on};
use crate::failure::{Failure, Outcome};
use crate::output::style::{self, paint};
use crate::output::text::{harmless, name_of};
use crate::output::{self, units};

/// Where the message starts, after the severity and the topic.
const MARGIN: usize = 22;

/// It makes its own context, since the lack of one is among the things that it explains.
pub(crate) fn run(globals: &Globals) -> Outcome {
    let findings = match context::environment().map(|user| Context::of(user, globals)) {
        Some(Ok(context)) => {
            let mut findings =
                block_on(async { Ok(doctor::examine(&context.machine, |archive| context.catch_up(archive)).await) })?;
            findings.extend(super::connect::examine(&context));
            findings
        }
        // The defaults cannot stand in: they would import what the settings exclude.
        Some(Err(error)) => vec![Finding::failure("settings", error, "correct it; nothing else is checked until then")],
        None => vec![Finding::failure("home", context::NO_HOME.0, context::NO_HOME.1)],
    };
    let count = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
    let (failures, warnings) = (count(Severity::Failure), count(Severity::Warning));
    if globals.json {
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
