//! Serves the scripted model on loopback until it is killed. The lab's recorders talk to it.
//!
//! ```sh
//! cargo run -p longhouse-qualify --example scripted_model -- 8787 lab/claude/model.json script.json model.log
//! ```

use std::error::Error;
use std::process::ExitCode;

use longhouse_qualify::model::Standalone;

fn main() -> ExitCode {
    let model = match start() {
        Ok(model) => model,
        Err(error) => {
            eprintln!("scripted_model: {error}");
            return ExitCode::FAILURE;
        }
    };
    println!("listening on http://{}", model.address());
    loop {
        std::thread::park();
    }
}

fn start() -> Result<Standalone, Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [port, settings, scripts, log] = arguments.as_slice() else {
        return Err("the arguments are PORT SETTINGS SCRIPTS LOG".into());
    };
    let port = port.parse().map_err(|_| format!("{port:?} is not a port"))?;
    Ok(Standalone::start(port, settings.as_ref(), scripts.as_ref(), log.as_ref())?)
}
