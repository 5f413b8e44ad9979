use std::io::{self, IsTerminal};
use std::thread;
use std::time::Duration;

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use longhouse::{Status, Wall};

use crate::context::Context;
use crate::failure::Outcome;
use crate::filter::FilterArgs;
use crate::output::{Screen, status, style};

const REFRESH: Duration = Duration::from_millis(500);

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Keep it up to date until q is pressed; with --json or in a pipe, print it again at each change
    #[arg(long, short = 'f', visible_alias = "follow", alias = "watch")]
    live: bool,
    #[command(flatten)]
    filter: FilterArgs,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let request = Wall { filters: args.filter.filters() };
    let has_terminal = io::stdin().is_terminal() && io::stdout().is_terminal() && io::stderr().is_terminal();
    if args.live && has_terminal && !context.json {
        return fill_screen(context, &request);
    }
    let mut shown = None;
    loop {
        let rows = context.longhouse.wall(request.clone())?;
        if shown.as_ref() != Some(&rows) {
            context.print(&rows, || text(context, &rows))?;
        }
        if !args.live {
            return Ok(());
        }
        shown = Some(rows);
        thread::sleep(REFRESH);
    }
}

fn text(context: &Context, rows: &[Status]) -> String {
    if rows.is_empty() {
        return "Nothing waits, runs or ran lately.\n".into();
    }
    status::wall(&context.short_ids(rows.iter().map(|row| &row.session)), rows)
}

fn fill_screen(context: &Context, request: &Wall) -> Outcome {
    let mut screen = Screen::enter()?;
    loop {
        let rows = context.longhouse.wall(request.clone())?;
        let waiting = rows.iter().filter(|row| row.state.is_waiting()).count();
        let running = rows.iter().filter(|row| row.state.is_live()).count();
        let summary = format!("{waiting} waiting, {running} running; q leaves ");
        let text = format!("{}\n\n{}", style::paint(style::FAINT, &summary), text(context, &rows));
        let lines = text.lines().chain(std::iter::repeat("")).map(String::from);
        screen.draw(|_, height| (lines.take(height).collect(), summary.len()))?;
        match event::poll(REFRESH)?.then(event::read).transpose()? {
            Some(Event::Key(key)) if leaves(key) => return Ok(()),
            Some(Event::Resize(..)) => screen.forget(),
            _ => {}
        }
    }
}

fn leaves(key: KeyEvent) -> bool {
    let is_interrupt = key.code == KeyCode::Char('c') && key.modifiers.contains(KeyModifiers::CONTROL);
    is_interrupt || matches!(key.code, KeyCode::Char('q') | KeyCode::Esc)
}
