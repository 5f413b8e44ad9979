//! Reads a shell command line far enough to say which programs it runs and which files it redirects to.
//!
//! Nothing is expanded or run. Any text is accepted.

/// Programs that write no file of the project, unless their output is redirected.
#[rustfmt::skip]
const READING_PROGRAMS: &[&str] = &[
    "[", "basename", "cat", "cd", "cut", "date", "diff", "dirname", "done", "du", "echo", "exit", "export", "false", "fi",
    "file", "for", "grep", "head", "jq", "ls", "mkdir", "nl", "printf", "ps", "pwd", "rg", "set", "sleep", "sort", "stat",
    "tail", "test", "tr", "tree", "true", "uniq", "wc", "which",
];
/// Git's commands that leave the working tree as it is.
#[rustfmt::skip]
const READING_GIT_COMMANDS: &[&str] = &[
    "add", "blame", "branch", "commit", "config", "diff", "fetch", "grep", "log", "ls-files", "merge-base", "push",
    "remote", "rev-list", "rev-parse", "show", "status", "tag",
];
/// Words that can stand before a program's name.
const PREFIXES: &[&str] =
    &["!", "{", "}", "command", "do", "elif", "else", "env", "if", "sudo", "then", "time", "while"];
const INTERPRETERS: &[&str] = &["node", "perl", "python", "python3", "ruby"];

/// One program with its arguments, as between two `&&`.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct SimpleCommand {
    words: Vec<String>,
    /// The targets of `>` and `>>`.
    outputs: Vec<String>,
    pub(super) here_document: Option<String>,
}

impl SimpleCommand {
    /// The program's name without its folder, and its arguments.
    pub(super) fn invocation(&self) -> (&str, &[String]) {
        let is_prefix = |word: &&String| PREFIXES.contains(&word.as_str()) || word.contains('=');
        match &self.words[self.words.iter().take_while(is_prefix).count()..] {
            [program, arguments @ ..] => (file_name(program), arguments),
            [] => ("", &[]),
        }
    }

    /// Git's subcommand and its arguments, if this runs git.
    pub(super) fn git(&self) -> Option<(&str, &[String])> {
        let ("git", mut arguments) = self.invocation() else { return None };
        loop {
            let (first, rest) = arguments.split_first()?;
            arguments = match first.as_str() {
                "-C" | "-c" | "--git-dir" | "--work-tree" => rest.get(1..)?,
                option if option.starts_with('-') => rest,
                subcommand => return Some((subcommand, rest)),
            };
        }
    }

    /// False only if it is known to leave the project's files alone.
    pub(super) fn may_change_files(&self) -> bool {
        let (program, arguments) = self.invocation();
        let has = |words: &[&str]| arguments.iter().any(|argument| words.contains(&argument.as_str()));
        let only_reads = match program {
            "" => true,
            "git" => self.git().is_none_or(|(subcommand, _)| READING_GIT_COMMANDS.contains(&subcommand)),
            "gh" => !has(&["checkout", "clone", "download"]),
            "sed" => !self.edits_in_place(),
            "find" => !has(&["-delete", "-exec", "-execdir"]),
            _ => READING_PROGRAMS.contains(&program),
        };
        !only_reads || self.outputs.iter().any(|target| !target.starts_with("/dev/"))
    }

    /// Whether it writes to a file of this name, in any folder.
    pub(crate) fn writes(&self, name: &str) -> bool {
        let (program, arguments) = self.invocation();
        let names_it = |paths: &[String]| paths.iter().any(|path| file_name(path) == name);
        let mut scripts = arguments.iter().chain(&self.here_document);
        names_it(&self.outputs)
            || (program == "tee" || self.edits_in_place()) && names_it(arguments)
            || INTERPRETERS.contains(&program) && scripts.any(|text| text.contains(name) && text.contains("write"))
    }

    fn edits_in_place(&self) -> bool {
        let (program, arguments) = self.invocation();
        let is_in_place = |argument: &String| match argument.strip_prefix('-') {
            Some(long) if long.starts_with('-') => long.starts_with("-in-place"),
            Some(letters) => letters.contains('i'),
            None => false,
        };
        matches!(program, "sed" | "perl") && arguments.iter().any(is_in_place)
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The commands of a command line, in order.
pub(crate) fn parse(line: &str) -> Vec<SimpleCommand> {
    let mut scanner = Scanner { rest: line };
    let mut commands = vec![SimpleCommand::default()];
    // Each here-document whose text begins on the next line, as its command and its delimiter.
    let mut pending: Vec<(usize, String)> = Vec::new();
    while let Some(next) = scanner.rest.chars().next() {
        let current = commands.len() - 1;
        if scanner.skip("\\\n") || scanner.skip(" ") || scanner.skip("\t") {
            continue;
        }
        if next == '#' {
            scanner.rest = scanner.rest.trim_start_matches(|character| character != '\n');
        } else if scanner.skip("\n") {
            for (command, delimiter) in pending.drain(..) {
                commands[command].here_document = Some(scanner.here_document(&delimiter));
            }
            commands.push(SimpleCommand::default());
        } else if scanner.skip("<<<") || scanner.skip(">&") {
            scanner.word();
        } else if scanner.skip("<<-") || scanner.skip("<<") {
            pending.push((current, scanner.word()));
        } else if scanner.skip(">>") || scanner.skip(">") {
            commands[current].outputs.push(scanner.word());
        } else if scanner.skip("<") {
            scanner.word();
        } else if is_separator(next) {
            scanner.rest = &scanner.rest[1..];
            commands.push(SimpleCommand::default());
        } else {
            let word = scanner.word();
            let is_descriptor = matches!(word.as_str(), "1" | "2") && scanner.rest.starts_with('>');
            commands[current].words.extend((!is_descriptor).then_some(word));
        }
    }
    commands.retain(|command| *command != SimpleCommand::default());
    commands
}

fn is_separator(character: char) -> bool {
    matches!(character, ';' | '&' | '|' | '(' | ')' | '`')
}

struct Scanner<'a> {
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    fn skip(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn advance(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    /// The text before `end`, which is skipped too.
    fn until(&mut self, end: char) -> &'a str {
        let (text, rest) = self.rest.split_once(end).unwrap_or((self.rest, ""));
        self.rest = rest;
        text
    }

    /// The next word, without its quotes.
    fn word(&mut self) -> String {
        self.rest = self.rest.trim_start_matches([' ', '\t']);
        let ends_word = |character| matches!(character, ' ' | '\t' | '\n' | '<' | '>') || is_separator(character);
        let mut word = String::new();
        while !self.rest.starts_with(ends_word)
            && let Some(next) = self.advance()
        {
            match next {
                '\'' => word += self.until('\''),
                '"' => self.double_quoted(&mut word),
                '\\' => word.extend(self.advance().filter(|escaped| *escaped != '\n')),
                plain => word.push(plain),
            }
        }
        word
    }

    fn double_quoted(&mut self, word: &mut String) {
        loop {
            // Agents pass a commit message as "$(cat <<'EOF' … EOF)", and quotes within it close nothing.
            if self.skip("$(cat <<") {
                let delimiter = self.until('\n').trim_matches([' ', '-', '\'', '"']);
                *word += &self.here_document(delimiter);
                self.until(')');
            }
            match self.advance() {
                None | Some('"') => return,
                Some('\\') if self.rest.starts_with(['"', '\\', '$', '`']) => word.extend(self.advance()),
                Some(plain) => word.push(plain),
            }
        }
    }

    fn here_document(&mut self, delimiter: &str) -> String {
        let mut text = String::new();
        while !self.rest.is_empty() {
            match self.until('\n') {
                line if line.trim() == delimiter => break,
                line => text.extend([line, "\n"]),
            }
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_mention_of_a_command_is_not_a_use() {
        let commits = |line| parse(line).iter().any(|command| matches!(command.git(), Some(("commit", _))));
        assert!(commits("cd a && A=1 /usr/bin/git -C b -c c=d commit -q 2>&1 | tail"));
        for line in ["grep 'git commit' a", "cat > a <<EOF\ngit commit\nEOF", "ls # ; git commit", "git log commit"] {
            assert!(!commits(line), "{line}");
        }
    }

    #[test]
    fn a_file_is_written_by_a_redirection_an_editor_or_a_script() {
        let writes = |line| parse(line).iter().any(|command| command.writes("a.py"));
        for line in ["echo x >>src/a.py", "ls | tee a.py", "sed -Ei s/x/y/ a.py", "python3 - <<E\nwrite('a.py')\nE"] {
            assert!(writes(line), "{line}");
        }
        for line in ["grep x a.py > b", "sed -n 1p a.py", "echo '> a.py'", "echo x > data.py", "python3 a.py"] {
            assert!(!writes(line), "{line}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_ends_and_gives_no_more_commands_than_bytes(line in r#"([ \n\t'"\\<>&|;()`#é$E-]|\$\(cat <<){0,40}"#) {
            prop_assert!(parse(&line).len() <= line.len());
        }
    }
}
