use std::io::{self, IsTerminal};
use std::time::Duration;

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use longhouse_agent::Service;
use longhouse_agent::service::{DEFAULT_WALL_ROWS, Status};
use longhouse_archive::{Archive, Filter};
use longhouse_host::client::Client;

use crate::context::{Context, block_on};
use crate::failure::Outcome;
use crate::filter::FilterArgs;
use crate::library::{Library, filter_fields};
use crate::output::{self, Screen, status, style};

const REFRESH: Duration = Duration::from_millis(500);

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Keep it up to date until q is pressed; with --json or in a pipe, print it again at each change
    #[arg(long, short = 'f', visible_alias = "follow", alias = "watch")]
    live: bool,
    #[command(flatten)]
    filter: FilterArgs,
}

struct Wall<'a> {
    context: &'a Context,
    source: Source<'a>,
    library: Box<dyn Library>,
    filter: Filter,
}

enum Source<'a> {
    Here(Service, Box<Archive>),
    Host(&'a Client),
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let filter = args.filter.filter(context.machine.registry(), DEFAULT_WALL_ROWS)?;
    let library = context.library()?;
    let source = match &context.host {
        Some(host) => Source::Host(host),
        None => Source::Here(Service::new(context.machine.clone())?, Box::new(context.open()?)),
    };
    let mut wall = Wall { context, source, library, filter };
    let has_terminal = io::stdin().is_terminal() && io::stdout().is_terminal() && io::stderr().is_terminal();
    block_on(async {
        match args.live {
            false => wall.print(&wall.rows().await?),
            true if has_terminal && !context.json => wall.fill_screen().await,
            true => wall.print_changes().await,
        }
    })
}

impl Wall<'_> {
    async fn refresh(&mut self) -> Outcome<Vec<Status>> {
        if let Source::Here(_, archive) = &mut self.source {
            self.context.catch_up(archive)?;
        }
        self.rows().await
    }

    async fn rows(&self) -> Outcome<Vec<Status>> {
        Ok(match &self.source {
            Source::Here(service, _) => service.wall(&self.filter).await?,
            Source::Host(host) => host.get("/api/wall", &filter_fields(&self.filter))?,
        })
    }

    fn text(&self, rows: &[Status]) -> Outcome<String> {
        if rows.is_empty() {
            Ok("Nothing waits, runs or ran lately.\n".into())
        } else {
            status::wall(&*self.library, rows)
        }
    }

    fn print(&self, rows: &[Status]) -> Outcome {
        Ok(if self.context.json { output::json(&rows) } else { output::print(&self.text(rows)?) }?)
    }

    async fn print_changes(&mut self) -> Outcome {
        let mut shown = None;
        loop {
            let rows = self.refresh().await?;
            if shown.as_ref() != Some(&rows) {
                self.print(&rows)?;
            }
            shown = Some(rows);
            tokio::time::sleep(REFRESH).await;
        }
    }

    async fn fill_screen(&mut self) -> Outcome {
        let mut screen = Screen::enter()?;
        loop {
            let rows = self.refresh().await?;
            let waiting = rows.iter().filter(|row| row.state.is_waiting()).count();
            let running = rows.iter().filter(|row| row.state.is_live()).count();
            let summary = format!("{waiting} waiting, {running} running; q leaves ");
            let text = format!("{}\n\n{}", style::paint(style::FAINT, &summary), self.text(&rows)?);
            let lines = text.lines().chain(std::iter::repeat("")).map(String::from);
            screen.draw(|_, height| (lines.take(height).collect(), summary.len()))?;
            match event::poll(REFRESH)?.then(event::read).transpose()? {
                Some(Event::Key(key)) if leaves(key) => return Ok(()),
                Some(Event::Resize(..)) => screen.forget(),
                _ => {}
            }
        }
    }
}

fn leaves(key: KeyEvent) -> bool {
    let is_interrupt = key.code == KeyCode::Char('c') && key.modifiers.contains(KeyModifiers::CONTROL);
    is_interrupt || matches!(key.code, KeyCode::Char('q') | KeyCode::Esc)
}
