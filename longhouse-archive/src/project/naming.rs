//! Groups repositories into projects, and gives each project a name that no other has.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::MachineId;

use super::Repository;
use super::inference::from_home;

/// The project name of each repository, in order. It depends on the set alone, and not on its order.
pub(crate) fn names(repositories: &[(MachineId, Repository)]) -> Vec<String> {
    let mut by_name = BTreeMap::<String, Vec<ProjectGroup>>::new();
    for members in projects(repositories) {
        let project = ProjectGroup::of(members, repositories);
        by_name.entry(project.name.to_lowercase()).or_default().push(project);
    }
    let mut names = vec![String::new(); repositories.len()];
    for same_name in by_name.into_values() {
        for (project, name) in same_name.iter().zip(distinct_names(&same_name)) {
            project.members.iter().for_each(|member| names[*member].clone_from(&name));
        }
    }
    names
}

/// Repositories are one project if they share a folder or a remote. Where that cannot be known, one
/// joins those of the same path from home, or of the same name, provided that they are one project.
fn projects(repositories: &[(MachineId, Repository)]) -> Vec<Vec<usize>> {
    let mut groups = DisjointSets { parents: (0..repositories.len()).collect() };
    let has_remote = |member: usize| repositories[member].1.remote.is_some();
    let has_root = |member: usize| repositories[member].1.root.is_some();

    for members in sharing(repositories, |machine, repository| Some((machine, repository.root.as_ref()?))) {
        groups.join(&members);
    }
    for members in sharing(repositories, |_, repository| repository.remote.as_ref()) {
        groups.join(&members);
    }
    for members in sharing(repositories, |_, repository| repository.root.as_deref().map(from_home)) {
        groups.join_the_uncertain(&members, has_remote);
    }
    for members in sharing(repositories, |machine, repository| Some((machine, &repository.name))) {
        groups.join_the_uncertain(&members, |member| has_root(member) || has_remote(member));
    }
    for members in sharing(repositories, |_, repository| Some(&repository.name)) {
        groups.join_the_uncertain(&members, |member| has_root(member) || has_remote(member));
    }

    let mut projects = BTreeMap::<usize, Vec<usize>>::new();
    for member in 0..repositories.len() {
        projects.entry(groups.find(member)).or_default().push(member);
    }
    projects.into_values().collect()
}

/// The positions of the repositories that have each key.
fn sharing<'a, K: Ord>(
    repositories: &'a [(MachineId, Repository)],
    key: impl Fn(&'a MachineId, &'a Repository) -> Option<K>,
) -> Vec<Vec<usize>> {
    let mut by_key = BTreeMap::<K, Vec<usize>>::new();
    for (position, (machine, repository)) in repositories.iter().enumerate() {
        if let Some(key) = key(machine, repository) {
            by_key.entry(key).or_default().push(position);
        }
    }
    by_key.into_values().collect()
}

/// Disjoint sets, as each member's link toward its set's representative.
struct DisjointSets {
    parents: Vec<usize>,
}

impl DisjointSets {
    fn find(&mut self, mut member: usize) -> usize {
        while self.parents[member] != member {
            self.parents[member] = self.parents[self.parents[member]];
            member = self.parents[member];
        }
        member
    }

    fn join(&mut self, members: &[usize]) {
        for pair in members.windows(2) {
            let one = self.find(pair[0]);
            let other = self.find(pair[1]);
            self.parents[other] = one;
        }
    }

    /// Joins all the members if the certain ones are one set, and otherwise only the sets that have no certain one.
    fn join_the_uncertain(&mut self, members: &[usize], is_certain: impl Fn(usize) -> bool) {
        let certain = members.iter().copied().filter(|member| is_certain(*member));
        let certain: BTreeSet<usize> = certain.map(|member| self.find(member)).collect();
        let mut joined = members.to_vec();
        joined.retain(|member| certain.len() == 1 || !certain.contains(&self.find(*member)));
        self.join(&joined);
    }
}

struct ProjectGroup {
    members: Vec<usize>,
    name: String,
    /// Paths that end in the name. A suffix of one tells it from projects of the same name; the first is tried first.
    paths: [Utf8PathBuf; 2],
}

impl ProjectGroup {
    /// A project is named after its main checkout. Of several, it takes the one that is named as the remote is.
    fn of(members: Vec<usize>, repositories: &[(MachineId, Repository)]) -> Self {
        let all = || members.iter().map(|member| &repositories[*member]);
        let is_remote_name = |name: &str| {
            all().filter_map(|(_, other)| other.remote.as_deref()).any(|remote| super::is_named(remote, name))
        };
        let preference = |(machine, repository): &&(MachineId, Repository)| {
            let length = repository.root.as_ref().map_or(usize::MAX, |root| root.as_str().len());
            (!is_remote_name(&repository.name), length, repository.clone(), machine.clone())
        };
        let (machine, first) = all().min_by_key(preference).expect("a project has a member");
        let folder = first.root.clone().unwrap_or_else(|| Utf8Path::new("worktrees").join(&first.name));
        let owner = all().filter_map(|(_, other)| Utf8Path::new(other.remote.as_ref()?).parent()).min();
        let owner = owner.map_or_else(
            || Utf8Path::new(machine.as_str()).join(folder.as_str().trim_start_matches('/')),
            |owner| owner.join(&first.name),
        );
        Self { name: first.name.clone(), paths: [folder, owner], members }
    }
}

/// The shortest ends of their paths that differ, as in `north/api` and `south/api`.
fn distinct_names(same_name: &[ProjectGroup]) -> Vec<String> {
    if let [only] = same_name {
        return vec![only.name.clone()];
    }
    let end = |path: &Utf8Path, steps: usize| {
        let all: Vec<&str> = path.iter().filter(|step| *step != "/").collect();
        all[all.len().saturating_sub(steps)..].join("/")
    };
    let mut names: Vec<Option<String>> = vec![None; same_name.len()];
    let mut taken = BTreeSet::new();
    for kind in 0..2 {
        let deepest = same_name.iter().map(|project| project.paths[kind].iter().count()).max().unwrap_or(0);
        for steps in 2..=deepest {
            let ends: Vec<String> = same_name.iter().map(|project| end(&project.paths[kind], steps)).collect();
            let mut holders = BTreeMap::<String, usize>::new();
            ends.iter().for_each(|end| *holders.entry(end.to_lowercase()).or_default() += 1);
            for (name, end) in names.iter_mut().zip(ends).filter(|(name, _)| name.is_none()) {
                if holders[&end.to_lowercase()] == 1 && taken.insert(end.to_lowercase()) {
                    *name = Some(end);
                }
            }
        }
    }
    // Paths that differ only in case are left.
    names
        .into_iter()
        .zip(same_name)
        .map(|(name, project)| name.unwrap_or_else(|| project.paths[0].to_string()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each line is a machine, a root or a bare name, and a remote.
    fn named(lines: &[&str]) -> Vec<String> {
        let repository = |line: &&str| {
            let words: Vec<&str> = line.split(' ').collect();
            let found =
                if words[1].starts_with('/') { Repository::at(words[1].into()) } else { Repository::named(words[1]) };
            (MachineId::new(words[0]), Repository { remote: words.get(2).map(|remote| (*remote).to_owned()), ..found })
        };
        let mut repositories: Vec<_> = lines.iter().map(repository).collect();
        let forward = names(&repositories);
        repositories.reverse();
        assert!(names(&repositories).iter().eq(forward.iter().rev()), "the order matters");
        forward
    }

    #[test]
    fn namesakes_are_told_apart_by_as_little_as_it_takes() {
        assert_eq!(
            named(&["m /a/north/api", "m /a/south/api", "m /b/south/api", "m /a/shop"]),
            ["north/api", "a/south/api", "b/south/api", "shop"]
        );
        assert_eq!(named(&["m /work host/north/work", "n /work host/south/work"]), ["north/work", "south/work"]);
    }

    #[test]
    fn clones_of_one_remote_are_one_project() {
        assert_eq!(named(&["m /a/shop2 host/o/shop", "n /b/c/shop host/o/shop", "m /a/shop2"]), ["shop"; 3]);
    }

    #[test]
    fn one_path_from_home_is_one_project_on_every_machine() {
        assert_eq!(named(&["m /home/dev/shop host/o/shop", "n /Users/dev/shop"]), ["shop"; 2]);
    }

    #[test]
    fn a_worktree_known_only_by_name_joins_the_one_repository_that_has_it() {
        assert_eq!(named(&["m /a/shop", "m shop"]), ["shop"; 2]);
        assert_eq!(named(&["m /a/api", "m /b/api", "m api"]), ["a/api", "b/api", "worktrees/api"]);
    }
}
