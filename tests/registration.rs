//! Each provider's folder is known to Cargo, to the registry and to the manual. Nothing else would notice one that is
//! missing from `default` or from the registry: the build would only lack it.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};

use crate::world::project_root;

/// The texts that name every provider.
struct Sources {
    manifest: String,
    library: String,
    pages: Vec<String>,
}

impl Sources {
    fn read() -> Self {
        let pages = project_root().join("docs/providers").read_dir_utf8().unwrap();
        Self {
            manifest: fs::read_to_string(crate_folder().join("Cargo.toml")).unwrap(),
            library: fs::read_to_string(crate_folder().join("src/lib.rs")).unwrap(),
            pages: pages.map(|page| page.unwrap().file_name().to_owned()).collect(),
        }
    }

    /// What is still to be added for the provider in the folder `name`.
    fn missing(&self, name: &str) -> Vec<String> {
        let feature = |name: &str| {
            let (_, features) = self.manifest.split_once("\n[features]")?;
            let (_, rest) = features.split("\n[").next()?.split_once(&format!("\n{name} = ["))?;
            rest.split(']').next()
        };
        let library: String = self.library.split_whitespace().collect();
        let gated = |line: String| {
            let gated = format!("#[cfg(feature = \"{name}\")] {line}");
            (library.contains(&gated.replace(' ', "")), format!("src/lib.rs: `{gated}`"))
        };
        let is_default = feature("default").unwrap().contains(&format!("\"{name}\""));
        let steps = [
            (feature(name).is_some(), format!("Cargo.toml: `{name} = []` under `[features]`")),
            (is_default, format!("Cargo.toml: `\"{name}\"` in `default`")),
            gated(format!("pub mod {name};")),
            gated(format!("{name}::provider,")),
            (self.pages.contains(&format!("{name}.md")), format!("the page docs/providers/{name}.md")),
        ];
        steps.into_iter().filter(|(is_done, _)| !is_done).map(|(_, step)| step).collect()
    }
}

fn crate_folder() -> Utf8PathBuf {
    project_root().join("longhouse-providers")
}

/// The folders whose `mod.rs` has a function `provider`.
fn provider_folders() -> Vec<String> {
    let entries = crate_folder().join("src").read_dir_utf8().unwrap().map(Result::unwrap);
    let has_provider =
        |folder: &Utf8Path| fs::read_to_string(folder.join("mod.rs")).is_ok_and(|code| code.contains("fn provider("));
    entries.filter(|entry| has_provider(entry.path())).map(|entry| entry.file_name().to_owned()).collect()
}

#[test]
fn every_providers_folder_is_registered() {
    let (sources, folders) = (Sources::read(), provider_folders());
    assert!(!folders.is_empty());
    let missing: Vec<_> = folders.iter().flat_map(|name| sources.missing(name)).collect();
    assert!(missing.is_empty(), "add, for longhouse-providers:\n{}", missing.join("\n"));
}

#[test]
fn a_new_folder_is_told_each_line_to_add() {
    assert_eq!(
        Sources::read().missing("made_up"),
        [
            "Cargo.toml: `made_up = []` under `[features]`",
            "Cargo.toml: `\"made_up\"` in `default`",
            "src/lib.rs: `#[cfg(feature = \"made_up\")] pub mod made_up;`",
            "src/lib.rs: `#[cfg(feature = \"made_up\")] made_up::provider,`",
            "the page docs/providers/made_up.md",
        ]
    );
}
