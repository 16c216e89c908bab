//! `flapwatch why`.

use anyhow::{Context, anyhow};
use reqwest::Method;

use super::daemon;
use super::output::{print, print_json};
use super::search::{History, HistoryArgs};
use crate::query::{self, Question, Why};
use crate::{clock, report};

#[derive(clap::Args)]
pub struct Args {
    /// A whole address or name, or a part of one
    member: String,
    /// Only on this scope or project and what lies below it, with what that inherits
    #[arg(long, visible_alias = "project")]
    scope: Option<String>,
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    history: HistoryArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let pairs = |place: &str| {
        let place = args.scope.clone().map(|scope| (place.to_owned(), scope));
        Vec::from_iter([("member".to_owned(), args.member.clone())].into_iter().chain(place))
    };
    let question = Question::parse(&pairs("under"), clock::now()).map_err(|why| anyhow!(why))?;
    let why: Why = match args.history.open().await? {
        History::Database(store, mask, _copy) => mask.hide(query::why(&mut *store.read().await?, question).await?)?,
        History::Server(server) => {
            let request = daemon::request(&server, Method::GET, &["why"])?.query(&pairs("scope"));
            daemon::answer(request).await.context("the daemon did not answer")?
        }
    };
    Ok(match args.format {
        Format::Text => print(&report::why(&why)),
        Format::Json => print_json(&why),
    }?)
}
