//! `longhouse blame`, on real git repositories.

mod agents;
mod bad_input;
mod commits;
mod lines;
mod real_clis;

use serde_json::Value;

use crate::transcript::Transcript;
use crate::world::{Ran, World, list, text};

const CART: &str = "def total_price(items):\n    return sum(item.price for item in items)\n";
const TAX: &str = "\ndef with_tax(amount):\n    rate = lookup_tax_rate()\n    return amount * (1 + rate)\n";
const BY_HAND: &str = "DISCOUNT_LIMIT = 40  # typed by hand\n";

/// A repository in the folder `shop` of a throwaway home.
struct Shop {
    world: World,
}

impl Shop {
    /// Its first commit adds [`CART`] as `cart.py`, long before any session.
    fn new() -> Self {
        let shop = Self { world: World::new() };
        shop.write("cart.py", CART);
        shop.git(&["init", "--initial-branch=main"]);
        shop.commit("Add the cart", "2026-01-05T09:00:00Z");
        shop
    }

    fn path(&self, name: &str) -> String {
        self.world.home().canonicalize_utf8().unwrap().join("shop").join(name).as_str().trim_end_matches('/').into()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        self.world.write(format!("shop/{name}"), content);
    }

    #[track_caller]
    fn git_at(&self, at: &str, args: &[&str]) -> String {
        let mut git = self.world.program("git");
        git.args(["-c", "user.name=dev", "-c", "user.email=dev@example.test"]).args(args).current_dir(self.path(""));
        let ran = Ran::from(git.env("GIT_AUTHOR_DATE", at).env("GIT_COMMITTER_DATE", at).output().unwrap());
        assert_eq!(ran.code, Some(0), "{args:?}: {}", ran.stderr);
        ran.stdout
    }

    #[track_caller]
    fn git(&self, args: &[&str]) -> String {
        self.git_at("2026-04-01T12:00:00Z", args)
    }

    /// Commits everything, and returns what git printed.
    fn commit(&self, subject: &str, at: &str) -> String {
        self.git(&["add", "--all"]);
        self.git_at(at, &["commit", "-m", subject])
    }

    /// A session in this repository, from 10:00 on 1 March, whose first turn appends [`TAX`] to `cart.py`.
    fn adding_tax(&self, id: &str) -> Transcript {
        self.write("cart.py", [CART, TAX].concat());
        adding_tax_in(&self.path(""), id)
    }

    fn attempt(&self, args: &[&str]) -> Ran {
        self.world.command(&["blame"]).args(args).current_dir(self.path("")).output().unwrap().into()
    }

    #[track_caller]
    fn blame(&self, args: &[&str]) -> Vec<Value> {
        let ran = self.attempt(&[&["--json"], args].concat());
        assert_eq!(ran.code, Some(0), "{args:?}: {}", ran.stderr);
        list(serde_json::from_str(&ran.stdout).unwrap())
    }

    /// The native id of each entry's session, or `-`, with spaces between.
    #[track_caller]
    fn sessions(&self, args: &[&str]) -> String {
        let id = |entry: &Value| entry["session"].get("native_id").map_or("-".into(), text);
        self.blame(args).iter().map(id).collect::<Vec<_>>().join(" ")
    }
}

fn adding_tax_in(folder: &str, id: &str) -> Transcript {
    let session = Transcript::new(id).in_folder(folder).prompt("Add sales tax to the cart");
    session.edit(&format!("{folder}/cart.py"), Some(CART), &[CART, TAX].concat())
}
