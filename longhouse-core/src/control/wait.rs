use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Edit, EditAction};

/// A wait is kept on one line of a journal, and travels in every status.
const MAX_PROMPT_BYTES: usize = 256 << 10;

/// One wait for a person: a permission, a question or a plan to approve.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Wait {
    /// Its id, which is never reused within its session.
    pub id: String,
    /// What is asked for.
    pub kind: WaitKind,
    /// What to show: the whole command, the edits as a diff, the plan, or the questions, one on each line.
    pub prompt: String,
    /// The changes to files that it would make. Where there are any, `prompt` is the same as plain text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Edit>,
    /// What allowing it grants beyond `prompt`, each as a phrase such as `network access` or `write to /srv`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub grants: Vec<String>,
    /// What allowing it "always" lets the agent do unasked until the run ends. Empty where the provider offers nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub always: Vec<String>,
    /// The folder that the command would run in, where the provider names one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// Why the agent says that it asks. These are its words, and need not be true.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The options of the first question.
    pub options: Vec<String>,
    /// The tool that wants permission.
    pub tool: Option<String>,
    /// Every question. Each takes one answer.
    pub questions: Vec<Question>,
    /// What keeps it open.
    pub holder: Holder,
    /// False if it can be seen here, but answered only at the terminal.
    pub answerable: bool,
    /// True if its provider asks one at a time, so that it displaces an older wait of its kind.
    pub exclusive: bool,
    /// When it expires.
    #[cfg_attr(feature = "schema", schemars(with = "Option<crate::schema::DateTime>"))]
    pub deadline: Option<Timestamp>,
}

impl Wait {
    /// A request to run `tool`, as `prompt` describes.
    pub fn permission(id: impl Into<String>, tool: impl Into<String>, prompt: impl Into<String>) -> Self {
        Self { tool: Some(tool.into()), ..Self::new(id.into(), WaitKind::Permission, prompt.into()) }
    }

    /// A request to let `tool` change files.
    pub fn editing(id: impl Into<String>, tool: impl Into<String>, edits: Vec<Edit>) -> Self {
        let prompt = edits.iter().map(edit_as_text).collect::<Vec<_>>().join("\n");
        Self { edits, ..Self::permission(id, tool, prompt) }
    }

    /// Questions that are answered together.
    pub fn questions(id: impl Into<String>, questions: Vec<Question>) -> Self {
        let prompt = questions.iter().map(|question| question.text.as_str()).collect::<Vec<_>>().join("\n");
        let options = questions.first().map(|first| first.options.clone()).unwrap_or_default();
        Self { options, questions, ..Self::new(id.into(), WaitKind::Question, prompt) }
    }

    /// A plan to approve.
    pub fn plan(id: impl Into<String>, plan: impl Into<String>) -> Self {
        Self::new(id.into(), WaitKind::PlanApproval, plan.into())
    }

    /// Cuts a prompt of more than 256 KiB. What cannot be shown whole can be answered only at the terminal.
    #[must_use]
    pub fn bounded(self) -> Self {
        match self.prompt.split_at(self.prompt.floor_char_boundary(MAX_PROMPT_BYTES)) {
            (_, "") => self,
            (kept, cut) => {
                let prompt = format!("{kept}\n[{} more bytes are not shown]", cut.len());
                Self { prompt, edits: Vec::new(), answerable: false, ..self }
            }
        }
    }

    fn new(id: String, kind: WaitKind, prompt: String) -> Self {
        Self {
            id,
            kind,
            prompt,
            edits: Vec::new(),
            grants: Vec::new(),
            always: Vec::new(),
            folder: None,
            reason: None,
            options: Vec::new(),
            tool: None,
            questions: Vec::new(),
            holder: Holder::Execution,
            answerable: true,
            exclusive: false,
            deadline: None,
        }
    }
}

/// A line that says what is done to which file, and then the diff.
fn edit_as_text(edit: &Edit) -> String {
    let heading = match (edit.action, &edit.moved_from) {
        (_, Some(from)) => format!("move {from} to {}", edit.path),
        (EditAction::Created, None) => format!("create {}", edit.path),
        (EditAction::Deleted, None) => format!("delete {}", edit.path),
        (EditAction::Modified, None) if edit.added.is_some() && edit.removed.is_none() => {
            format!("overwrite {}", edit.path)
        }
        (EditAction::Modified, None) => format!("change {}", edit.path),
    };
    if edit.diff.is_empty() { heading } else { format!("{heading}\n{}", edit.diff) }
}

/// What a [`Wait`] asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WaitKind {
    /// Permission to run a tool. It counts as denied unless it was allowed.
    Permission,
    /// An answer to each of its questions.
    Question,
    /// Approval of a plan.
    PlanApproval,
}

/// One question of a [`Wait`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Question {
    /// The question.
    pub text: String,
    /// The answers that it suggests.
    pub options: Vec<String>,
    /// What each option means, in the order of `options`. It is empty if none is described.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub descriptions: Vec<String>,
    /// Whether several options may be picked. Its answer then has one pick on each line.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub multiple: bool,
}

impl Question {
    /// A question with the answers that it suggests.
    pub fn new(text: impl Into<String>, options: Vec<String>) -> Self {
        Self { text: text.into(), options, descriptions: Vec::new(), multiple: false }
    }

    /// A question whose options are each a label and its description, which may be empty.
    pub fn described(text: impl Into<String>, options: impl IntoIterator<Item = (String, String)>) -> Self {
        let (options, mut descriptions): (Vec<_>, Vec<_>) = options.into_iter().unzip();
        if descriptions.iter().all(String::is_empty) {
            descriptions.clear();
        }
        Self { descriptions, ..Self::new(text, options) }
    }

    /// Says whether several options may be picked.
    #[must_use]
    pub fn with_multiple(self, multiple: bool) -> Self {
        Self { multiple, ..self }
    }

    /// What an answer picks: the whole of it, unless several options may be picked.
    ///
    /// Then each line is a pick, and so is each part of a line that lists only options, between commas.
    pub fn picks<'a>(&self, answer: &'a str) -> Vec<&'a str> {
        if !self.multiple || self.offers(answer) {
            return vec![answer];
        }
        let mut picks = Vec::new();
        for line in answer.lines().filter(|line| !line.trim().is_empty()) {
            let parts: Vec<_> = line.split(',').map(str::trim).collect();
            if !self.offers(line) && parts.iter().all(|part| self.offers(part)) {
                picks.extend(parts);
            } else {
                picks.push(line);
            }
        }
        picks
    }

    /// Makes one answer of a command line's words. Where several options may be picked, each word that
    /// names one is a pick, and the words between them are an answer of the person's own.
    pub fn answer_from(&self, words: &[String]) -> String {
        let sentence = words.join(" ");
        if !self.multiple || self.offers(&sentence) {
            return sentence;
        }
        let picks = words.chunk_by(|a, b| !self.offers(a) && !self.offers(b)).map(|run| run.join(" "));
        picks.collect::<Vec<_>>().join("\n")
    }

    fn offers(&self, answer: &str) -> bool {
        self.options.iter().any(|option| option == answer)
    }
}

/// What keeps a [`Wait`] open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Holder {
    /// The provider's process. The wait ends when that does.
    Execution,
    /// Longhouse itself. The wait outlives its run.
    Durable,
}

/// How a wait ended. Of two outcomes at the same instant, the one that is listed first here wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WaitOutcome {
    /// It was denied or dismissed.
    Rejected,
    /// It was allowed or answered.
    Resolved,
    /// The answer could not be delivered.
    Failed,
    /// Nobody answered it.
    Expired(Expiry),
}

/// Why a [`Wait`] expired.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Expiry {
    /// Its deadline passed.
    Deadline,
    /// The run that held it ended.
    ExecutionEnded,
    /// The provider went on without an answer.
    ProviderContinued,
    /// A newer wait took its place.
    Superseded,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn toppings() -> Question {
        Question::new("Which toppings?", ["Olives", "Basil", "Salt, coarse"].map(String::from).to_vec())
    }

    #[test]
    fn only_a_pick_several_question_splits_its_answer() {
        assert_eq!(toppings().picks("Olives\nBasil"), ["Olives\nBasil"]);
        let several = toppings().with_multiple(true);
        assert_eq!(several.picks("Olives\nSalt, coarse\nno, thanks"), ["Olives", "Salt, coarse", "no, thanks"]);
        assert_eq!(several.picks("Basil, Olives"), ["Basil", "Olives"]);
    }

    #[test]
    fn words_that_name_options_are_picks_and_the_rest_stay_together() {
        let words = ["Olives", "Basil", "and", "capers"].map(String::from);
        assert_eq!(toppings().answer_from(&words), "Olives Basil and capers");
        assert_eq!(toppings().with_multiple(true).answer_from(&words), "Olives\nBasil\nand capers");
    }

    #[test]
    fn a_command_that_is_cut_says_so_and_cannot_be_allowed_from_here() {
        let asking = |bytes: usize| Wait::permission("w", "shell", "é".repeat(bytes / 2));
        assert_eq!(asking(MAX_PROMPT_BYTES).bounded(), asking(MAX_PROMPT_BYTES));
        let cut = asking(MAX_PROMPT_BYTES + 10).bounded();
        assert!(cut.prompt.ends_with("é\n[10 more bytes are not shown]") && !cut.answerable);
    }

    #[test]
    fn the_prompt_of_an_edit_is_its_diff() {
        let edits = vec![Edit::between("a.txt", "x\n", "y\n"), Edit::deleted("b.txt", None)];
        assert_eq!(Wait::editing("w", "Edit", edits).prompt, "change a.txt\n@@ -1,1 +1,1 @@\n-x\n+y\ndelete b.txt");
    }
}
