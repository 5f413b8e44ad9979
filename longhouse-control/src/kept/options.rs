//! The options of a provider's CLI that last beyond the run that was given them.
//!
//! A kept argument is one word, `--name` or `--name=value`, under the option's first name.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::control::Mode;

/// An option of a provider's CLI that a session keeps for its later runs.
///
/// By default it is a restriction, and one that a later run is given replaces it.
#[derive(Clone, Copy, Debug)]
pub struct KeptOption {
    names: &'static [&'static str],
    values: Values,
    accumulates: bool,
    may_grant: bool,
    helm_only: bool,
    is_path: bool,
    levels: Option<Levels>,
    replaced_by: &'static [&'static str],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Values {
    None,
    One,
    /// Every word up to the next option.
    Several,
    /// One, which is the folder that relative paths start from.
    Base,
}

#[derive(Clone, Copy, Debug)]
struct Levels {
    restricting: &'static [&'static str],
    granting: &'static [&'static str],
}

impl KeptOption {
    /// An option with no value. Its long name comes first in `names`.
    pub const fn switch(names: &'static [&'static str]) -> Self {
        Self {
            names,
            values: Values::None,
            accumulates: false,
            may_grant: false,
            helm_only: false,
            is_path: false,
            levels: None,
            replaced_by: &[],
        }
    }

    /// An option with one value.
    pub const fn value(names: &'static [&'static str]) -> Self {
        Self { values: Values::One, ..Self::switch(names) }
    }

    /// An option that takes every word up to the next option.
    pub const fn list(names: &'static [&'static str]) -> Self {
        Self { values: Values::Several, ..Self::switch(names) }
    }

    /// The option that names the working folder. It is not kept, but relative paths start from it.
    pub const fn working_folder(names: &'static [&'static str]) -> Self {
        Self { values: Values::Base, ..Self::switch(names) }
    }

    /// An option whose values are ordered from the narrowest to the widest. Any other value, such
    /// as one that switches permission checks off, is never kept: a person must give it each time.
    pub const fn level(
        names: &'static [&'static str],
        restricting: &'static [&'static str],
        granting: &'static [&'static str],
    ) -> Self {
        Self { levels: Some(Levels { restricting, granting }), ..Self::value(names) }
    }

    /// A later use adds to the earlier ones.
    #[must_use]
    pub const fn accumulating(self) -> Self {
        Self { accumulates: true, ..self }
    }

    /// It may grant something, so a Console turn that is given it has it for that turn alone.
    #[must_use]
    pub const fn granting(self) -> Self {
        Self { may_grant: true, ..self }
    }

    /// The command of a Console turn does not take it.
    #[must_use]
    pub const fn helm_only(self) -> Self {
        Self { helm_only: true, ..self }
    }

    /// Its value is a path, unless it is a JSON object.
    #[must_use]
    pub const fn path(self) -> Self {
        Self { is_path: true, ..self }
    }

    /// An argument that starts with one of these replaces it too.
    #[must_use]
    pub const fn replaced_by(self, starts: &'static [&'static str]) -> Self {
        Self { replaced_by: starts, ..self }
    }

    /// A value's place among the levels, narrowest first.
    fn rank(&self, value: &str) -> Option<usize> {
        let levels = self.levels?;
        levels.restricting.iter().chain(levels.granting).position(|level| *level == value)
    }

    fn is_inherited(&self, value: &str, given_to: Mode) -> bool {
        match (self.levels, given_to) {
            (Some(levels), Mode::Console) => levels.restricting.contains(&value),
            (Some(_), _) => self.rank(value).is_some(),
            (None, _) => given_to != Mode::Console || !self.may_grant,
        }
    }
}

/// One provider's kept options.
#[derive(Clone, Copy)]
pub(crate) struct Options(pub(crate) &'static [KeptOption]);

fn name_and_value(word: &str) -> (&str, &str) {
    word.split_once('=').unwrap_or((word, ""))
}

impl Options {
    fn named(self, name: &str) -> Option<&'static KeptOption> {
        self.0.iter().find(|option| option.names.contains(&name))
    }

    /// The uses of these options among a person's arguments, each as one word.
    pub(crate) fn find_in(self, args: &[String], cwd: &Utf8Path) -> Vec<String> {
        let mut args = args.iter().map(String::as_str).take_while(|arg| *arg != "--").peekable();
        let mut uses = Vec::new();
        let mut base = Utf8PathBuf::from(cwd);
        while let Some(arg) = args.next() {
            let (name, attached) = match (arg.split_once('='), arg.split_at_checked(2)) {
                (Some((name, value)), _) if arg.starts_with("--") => (name, Some(value)),
                (_, Some((name, value))) if name != "--" && !value.is_empty() => {
                    (name, Some(value.strip_prefix('=').unwrap_or(value)))
                }
                _ => (arg, None),
            };
            let Some(option) = self.named(name) else { continue };
            match option.values {
                Values::None => uses.push((option, None)),
                Values::Base => base = cwd.join(attached.or_else(|| args.next()).unwrap_or_default()),
                _ => uses.extend(attached.or_else(|| args.next()).map(|value| (option, Some(value)))),
            }
            while option.values == Values::Several
                && attached.is_none()
                && let Some(value) = args.next_if(|next| !next.starts_with('-'))
            {
                uses.push((option, Some(value)));
            }
        }
        let word = |(option, value): (&KeptOption, Option<&str>)| match value {
            None => option.names[0].to_owned(),
            Some(path) if option.is_path && !path.trim_start().starts_with(['{', '~']) => {
                format!("{}={}", option.names[0], base.join(path))
            }
            Some(value) => format!("{}={value}", option.names[0]),
        };
        uses.into_iter().map(word).collect()
    }

    /// The kept arguments that none of the arguments in `later` replaces or repeats.
    pub(crate) fn not_replaced(self, kept: &[String], later: &[String], cwd: &Utf8Path) -> Vec<String> {
        let found = self.find_in(later, cwd);
        let is_replaced = |word: &String| {
            let (name, _) = name_and_value(word);
            let Some(option) = self.named(name) else { return false };
            let replaces = |arg: &String| option.replaced_by.iter().any(|start| arg.starts_with(start));
            let repeats = |other: &String| other == word || !option.accumulates && name_and_value(other).0 == name;
            found.iter().any(repeats) || later.iter().chain(&found).any(replaces)
        };
        kept.iter().filter(|word| !is_replaced(word)).cloned().collect()
    }

    pub(crate) fn applies(self, word: &str, mode: Mode) -> bool {
        mode != Mode::Console || self.named(name_and_value(word).0).is_none_or(|option| !option.helm_only)
    }

    /// Those of a run's arguments that later runs inherit.
    pub(crate) fn inherited(self, args: &[String], cwd: &Utf8Path, mode: Mode) -> Vec<String> {
        let mut found = self.find_in(args, cwd);
        found.retain(|word| {
            let (name, value) = name_and_value(word);
            self.named(name).is_some_and(|option| option.is_inherited(value, mode))
        });
        found
    }

    /// Adds restrictions to `kept`. None takes the place of an earlier one, unless its level is narrower.
    pub(crate) fn narrow(self, kept: &mut Vec<String>, restrictions: Vec<String>) {
        let earlier = kept.len();
        for word in restrictions {
            let (name, value) = name_and_value(&word);
            let Some(option) = self.named(name).filter(|_| !kept.contains(&word)) else { continue };
            match kept[..earlier].iter().position(|held| !option.accumulates && name_and_value(held).0 == name) {
                None => kept.push(word),
                Some(at) if option.rank(value) < option.rank(name_and_value(&kept[at]).1) => kept[at] = word,
                Some(_) => {}
            }
        }
    }

    /// The value that `kept` has for the option `name`.
    pub(crate) fn value_in<'a>(kept: &'a [String], name: &str) -> Option<&'a str> {
        kept.iter().map(|word| name_and_value(word)).rfind(|(held, _)| *held == name).map(|(_, value)| value)
    }

    /// Keeps the narrowest of these values for the option `name`, or none if none is a level.
    pub(crate) fn keep_narrowest(self, kept: &mut Vec<String>, name: &str, values: [&str; 2]) {
        let Some(option) = self.named(name) else { return };
        let narrowest = values.into_iter().filter_map(|value| Some((option.rank(value)?, value))).min();
        if Self::value_in(kept, name) != narrowest.map(|(_, value)| value) {
            kept.retain(|word| name_and_value(word).0 != name);
            kept.extend(narrowest.map(|(_, value)| format!("{name}={value}")));
        }
    }
}
