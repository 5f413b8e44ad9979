//! Control of a stand-in provider, through real supervisors, sockets and terminals.
//!
//! Like any program that embeds control, this one is also its own supervisor and hook. Under other
//! arguments it is the stand-in provider, and a person's terminal client.

#![allow(clippy::unwrap_used)]

mod commands;
mod faults;
mod forgetting;
#[cfg(target_os = "linux")]
mod fuzz;
mod launches;
mod logs;
mod reachability;
mod registration;
mod stand_in;
mod terminals;
mod world;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

fn main() -> ExitCode {
    if std::env::var_os(registration::SKIP_RUN_HELPER).is_some() {
        return block_on(registration::main_without_run_helper());
    }
    if let Some(code) = longhouse_control::run_helper(stand_in::registry) {
        return code;
    }
    match std::env::args().nth(1).as_deref() {
        Some(stand_in::ROLE) => stand_in::main(),
        Some(terminals::ROLE) => block_on(terminals::client()),
        #[cfg(target_os = "linux")]
        Some(fuzz::journal::ROLE) => fuzz::journal::reader(),
        _ => {
            let trials = [
                commands::trials(),
                faults::trials(),
                #[cfg(target_os = "linux")]
                fuzz::frames::trials(),
                #[cfg(target_os = "linux")]
                fuzz::journal::trials(),
                forgetting::trials(),
                launches::trials(),
                logs::trials(),
                registration::trials(),
                reachability::trials(),
                terminals::trials(),
            ];
            libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect()).exit_code()
        }
    }
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

fn trial(name: &str, test: impl AsyncFnOnce(&world::World) + Send + 'static) -> Trial {
    Trial::test(name, move || {
        block_on(test(&world::World::new()));
        Ok(())
    })
}

/// Lists a module's tests, each an async function of a fresh world.
#[macro_export]
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        pub(crate) fn trials() -> Vec<libtest_mimic::Trial> {
            vec![$($crate::trial(concat!(module_path!(), "::", stringify!($test)), $test)),*]
        }
    };
}
