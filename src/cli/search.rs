//! `flapwatch grants` and `flapwatch changes`.

use anyhow::{Context, anyhow};
use reqwest::Method;

use super::output::print_part;
use super::setup::DatabaseArgs;
use super::{daemon, print};
use crate::clock;
use crate::model::Filter;
use crate::net::variable;
use crate::query::{Mask, Page, Question, Search};
use crate::report::{ListFormat, Listing, Row};
use crate::store::Store;

const AT_ONCE: usize = 1000;

#[derive(clap::Args)]
#[command(
    after_help = "Names take * and ?, in any letter case. A TIME is 2026-12-01T09:00:00Z, a date, or how long ago: 24h, 90d."
)]
pub struct Args {
    #[command(flatten)]
    filter: Filter,
    /// Only what was added, or only what was removed
    #[arg(long, value_parser = ["added", "removed"])]
    action: Option<String>,
    /// Only grants that no resource declared
    #[arg(long)]
    unmanaged: bool,
    /// For grants: also what is held through a group or from a scope above, and what each custom role allows
    #[arg(long)]
    effective: bool,
    /// As it was at this time; a date stands for the end of that day [default: now]
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// Over a period from this time
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Over a period up to this time; a date stands for the end of that day
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    #[arg(long, default_value = "text")]
    format: ListFormat,
    #[command(flatten)]
    history: HistoryArgs,
}

/// Where the history is.
#[derive(clap::Args)]
#[group(skip)]
pub struct HistoryArgs {
    /// Ask this daemon, and not a database. The token is FLAPWATCH_READ_TOKEN [default: FLAPWATCH_SERVER]
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    #[command(flatten)]
    database: DatabaseArgs,
    #[command(flatten)]
    sensitive: super::sensitive::Args,
}

pub enum History {
    Server(String),
    /// With the folder of the copy that answers for an older database.
    Database(Store, Box<Mask>, Option<tempfile::TempDir>),
}

impl HistoryArgs {
    pub async fn open(self) -> anyhow::Result<History> {
        let from_env = variable(&["FLAPWATCH_SERVER"]).filter(|_| !self.database.is_given());
        if let Some(server) = self.server.or(from_env) {
            self.sensitive.refuse()?;
            return Ok(History::Server(server));
        }
        let database = self.database.existing().context("run `flapwatch scan` first, or ask a daemon with --server")?;
        let (store, copy) = crate::store::open_unchanged(&database).await?;
        let mask = self.sensitive.unless_shown(Mask::load(&mut *store.read().await?).await?);
        Ok(History::Database(store, mask.into(), copy))
    }
}

impl Args {
    fn pairs(&self) -> anyhow::Result<Vec<(String, String)>> {
        let flags = [
            ("action", &self.action),
            ("unmanaged", &self.unmanaged.then(|| "true".to_owned())),
            ("effective", &self.effective.then(|| "true".to_owned())),
            ("at", &self.at),
            ("since", &self.since),
            ("until", &self.until),
        ];
        let own = flags.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value.clone()?)));
        Ok(pairs_of(&self.filter)?.into_iter().chain(own).collect())
    }
}

/// The flags that are set, as a query string has them.
pub fn pairs_of(flags: &impl serde::Serialize) -> anyhow::Result<Vec<(String, String)>> {
    Ok(serde_urlencoded::from_str(&serde_urlencoded::to_string(flags)?)?)
}

/// `route` is where a daemon answers the same search.
pub async fn run<S: Search<Page: Page<Row: Row>>>(args: Args, route: &str) -> anyhow::Result<()> {
    let (pairs, mut listing) = (args.pairs()?, Listing::<S::Page>::new(args.format));
    let question = Question::parse(&pairs, clock::now()).map_err(|why| anyhow!(why))?;
    // It gives where to go on, unless that was the last page or the reader has seen enough.
    let mut show = |page: S::Page| {
        let is_wanted = print_part(&listing.add(&page))?;
        anyhow::Ok(page.next().filter(|_| is_wanted).map(str::to_owned))
    };
    match args.history.open().await? {
        History::Database(store, mask, _copy) => {
            let mut db = store.read().await?;
            let mut search = S::start(&mut db, question, None).await?;
            while show(mask.hide(search.next_page(&mut db, AT_ONCE).await?)?)?.is_some() {}
        }
        History::Server(server) => {
            let mut after = None;
            loop {
                let request = daemon::request(&server, Method::GET, &[route])?.query(&pairs);
                let request = request.query(&[("limit", Some(AT_ONCE.to_string())), ("after", after)]);
                after = show(daemon::answer(request).await.context("the daemon did not answer the search")?)?;
                if after.is_none() {
                    break;
                }
            }
        }
    }
    if args.format == ListFormat::Csv {
        eprint!("{}", listing.notes());
    }
    Ok(print(&listing.end())?)
}
