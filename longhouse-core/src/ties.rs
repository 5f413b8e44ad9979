//! Lineage that a child does not record itself.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{LinkBasis, NativeId, Parent, Relation};

/// A clue that ties a subagent to its parent.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Tie {
    /// The session names this subagent as its own.
    Child(NativeId),
    /// The session gave a subagent the task with this digest.
    Gave(String),
    /// The session began with the prompt with this digest.
    Got(String),
    /// The session is a subagent of this one. Unlike a [`Parent`], it can be disputed by a [`Tie::Child`].
    ChildOf(NativeId),
}

impl Tie {
    /// The session gave a subagent this task.
    pub fn gave(task: &str) -> Self {
        Self::Gave(digest(task))
    }

    /// The session began with this prompt, which may have been a task.
    pub fn got(prompt: &str) -> Self {
        Self::Got(digest(prompt))
    }
}

fn digest(text: &str) -> String {
    blake3::hash(text.trim().as_bytes()).to_hex()[..24].to_owned()
}

/// The parent of each session that the ties of one provider's sessions point to without doubt.
///
/// A child that two sessions name, and a task that two sessions gave or got, make no link.
pub fn resolve_ties<'a>(ties: impl IntoIterator<Item = (&'a NativeId, &'a Tie)>) -> BTreeMap<NativeId, Parent> {
    type Sessions<'a> = BTreeSet<&'a NativeId>;
    #[derive(Default)]
    struct Task<'a> {
        gave: Sessions<'a>,
        got: Sessions<'a>,
    }

    let mut named = BTreeMap::<&NativeId, Sessions>::new();
    let mut tasks = BTreeMap::<&str, Task>::new();
    for (session, tie) in ties {
        match tie {
            Tie::Child(child) => named.entry(child).or_default().insert(session),
            Tie::ChildOf(parent) => named.entry(session).or_default().insert(parent),
            Tie::Gave(task) => tasks.entry(task).or_default().gave.insert(session),
            Tie::Got(task) => tasks.entry(task).or_default().got.insert(session),
        };
    }
    let only = |sessions: &Sessions<'a>| sessions.first().copied().filter(|_| sessions.len() == 1);
    let inferred = tasks.values().filter_map(|task| Some((only(&task.got)?, only(&task.gave)?, LinkBasis::Inferred)));
    let recorded = named.iter().filter_map(|(child, parents)| Some((*child, only(parents)?, LinkBasis::Recorded)));
    let links = inferred.filter(|(child, ..)| !named.contains_key(child)).chain(recorded);
    links
        .filter(|(child, parent, _)| child != parent)
        .map(|(child, parent, basis)| (child.clone(), Parent::new(parent.clone(), Relation::Subagent, basis)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parent_of_child(ties: &[(&str, Tie)]) -> Option<(String, LinkBasis)> {
        let ties: Vec<_> = ties.iter().map(|(session, tie)| (NativeId::new(*session), tie)).collect();
        let mut parents = resolve_ties(ties.iter().map(|(session, tie)| (session, *tie)));
        parents.remove(&NativeId::new("child")).map(|parent| (parent.native_id.to_string(), parent.basis))
    }

    #[test]
    fn a_task_links_only_when_it_is_unique() {
        let mut ties = vec![("a", Tie::gave("look")), ("child", Tie::got("look\n"))];
        assert_eq!(parent_of_child(&ties), Some(("a".into(), LinkBasis::Inferred)));
        ties.push(("b", Tie::gave("look")));
        assert_eq!(parent_of_child(&ties), None);
    }

    #[test]
    fn a_name_beats_a_task_unless_it_is_disputed() {
        let name = Tie::Child(NativeId::new("child"));
        let mut ties = vec![("a", Tie::gave("look")), ("child", Tie::got("look")), ("b", name.clone())];
        assert_eq!(parent_of_child(&ties), Some(("b".into(), LinkBasis::Recorded)));
        ties.push(("c", name));
        assert_eq!(parent_of_child(&ties), None);
    }
}
