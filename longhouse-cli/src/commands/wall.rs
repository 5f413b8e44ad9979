use std::io::{self, IsTerminal};
use std::time::Duration;

use crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use longhouse_agent::Service;
use longhouse_agent::service::{self, DEFAULT_WALL_ROWS, Status};
use longhouse_archive::{Archive, Filter};
use longhouse_host::client::Client;

use crate::context::{Context, block_on};
use crate::failure::Outcome;
use crate::filter::FilterArgs;
use crate::library::{Remote, filter_fields};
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
    filter: Filter,
    /// Why the archive was last behind.
    told: Option<String>,
}

enum Source<'a> {
    Here(Service, Box<Archive>),
    /// This machine's runs alone, since its archive has failed.
    Runs(Service),
    Host(&'a Client, Remote),
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let filter = args.filter.filter(context.machine.registry(), DEFAULT_WALL_ROWS)?;
    let here = || Ok(Source::Here(Service::new(context.machine.clone())?, Box::new(context.machine.archive()?)));
    let source = match &context.host {
        Some(host) => Source::Host(host, Remote::new(host.clone())),
        None => here().or_else(|failure| runs_alone(context, failure))?,
    };
    let mut wall = Wall { context, source, filter, told: None };
    let has_terminal = io::stdin().is_terminal() && io::stdout().is_terminal() && io::stderr().is_terminal();
    block_on(async {
        match args.live {
            false => {
                let rows = wall.refresh().await?;
                wall.print(&rows)
            }
            true if has_terminal && !context.json => wall.fill_screen().await,
            true => wall.print_changes().await,
        }
    })
}

fn runs_alone<'a>(context: &Context, failure: service::Error) -> Outcome<Source<'a>> {
    if failure.is_storage_failure() { context.without_archive(&failure).map(Source::Runs) } else { Err(failure.into()) }
}

impl Wall<'_> {
    async fn refresh(&mut self) -> Outcome<Vec<Status>> {
        loop {
            let rows = match &mut self.source {
                Source::Host(host, _) => return Ok(host.get("/api/wall", &filter_fields(&self.filter))?),
                Source::Runs(service) => return Ok(service.wall(&self.filter).await?),
                Source::Here(service, archive) => match self.context.keep_up(archive, &mut self.told) {
                    Ok(()) => service.wall(&self.filter).await,
                    Err(failure) => Err(failure.into()),
                },
            };
            match rows {
                Ok(rows) => return Ok(rows),
                Err(failure) => self.source = runs_alone(self.context, failure)?,
            }
        }
    }

    fn text(&self, rows: &[Status]) -> Outcome<String> {
        if rows.is_empty() {
            return Ok("Nothing waits, runs or ran lately.\n".into());
        }
        let without_archive = || status::wall(&Archive::empty(self.context.machine.registry().clone())?, rows);
        match &self.source {
            Source::Here(_, archive) => status::wall(&**archive, rows).or_else(|_| without_archive()),
            Source::Runs(_) => without_archive(),
            Source::Host(_, library) => status::wall(library, rows),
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
