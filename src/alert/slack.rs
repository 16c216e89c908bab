//! Slack's incoming webhooks.
//!
//! Whatever comes from a state or a cloud goes in `plain_text`, where no mark, link or mention means anything.

use std::time::Duration;

use serde::Serialize;
use url::Url;

use super::Message;
use crate::lifecycle::Event;
use crate::model::{Finding, Status};
use crate::net::{self, Failure, Http};
use crate::report::lines;
use crate::store::outbox::Letter;

/// Slack takes about one message a second.
pub const PACE: Duration = Duration::from_secs(1);
const LONGEST_TEXT: usize = 2900;
const LINES: usize = 8;

#[derive(Serialize)]
struct Post {
    text: String,
    unfurl_links: bool,
    mrkdwn: bool,
    blocks: Vec<Block>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Header { text: Text },
    Section { text: Text },
    Context { elements: Vec<Text> },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Text {
    PlainText { text: String, emoji: bool },
}

/// Escaped, and cut to Slack's limit between entities.
fn escaped(text: &str) -> String {
    let mut out = String::new();
    for c in text.chars() {
        if out.len() > LONGEST_TEXT {
            return out + "…";
        }
        match c {
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            c => out.push(c),
        }
    }
    out
}

fn plain(text: &str) -> Text {
    Text::PlainText { text: escaped(text), emoji: false }
}

fn section(title: &str, lines: Vec<String>) -> Option<Block> {
    let text = format!("{title}\n• {}", lines::at_most(LINES, lines.clone()).join("\n• "));
    (!lines.is_empty()).then(|| Block::Section { text: plain(&text) })
}

fn title(event: Event, finding: &Finding) -> String {
    let what = if finding.fight { "IAM fight" } else { "IAM drift" };
    match (event, finding.status) {
        (Event::Opened, _) => format!("{what}: {} ({})", finding.kind, finding.severity),
        (Event::Worsened, _) => format!("{what} got worse: {} ({})", finding.kind, finding.severity),
        (Event::Resolved, Status::Unwatched) => format!("{what} no longer watched"),
        (Event::Resolved, Status::Ignored) => format!("{what} now ignored"),
        (Event::Resolved, _) => format!("{what} is over"),
    }
}

fn post(Message { r#type: event, data: finding, .. }: &Message) -> Post {
    let title = title(*event, finding);
    let summary =
        if *event == Event::Resolved { format!("It was: {}", finding.summary) } else { finding.summary.clone() };
    let mut blocks = vec![Block::Header { text: plain(&title) }, Block::Section { text: plain(&summary) }];
    if *event != Event::Resolved {
        blocks.extend(section("Resources", finding.resources.iter().map(lines::resource).collect()));
        blocks.extend(section("Grants", finding.grants.iter().map(lines::grant).collect()));
        blocks.extend(section("Changed by", finding.actors.iter().map(lines::actor).collect()));
        blocks.push(Block::Section { text: plain(&format!("Fix: {}", finding.fix.summary)) });
        blocks.extend(finding.caveat.iter().map(|caveat| Block::Context { elements: vec![plain(caveat)] }));
    }
    blocks.push(Block::Context { elements: vec![plain(&format!("{} · {}", finding.id, finding.scope))] });
    Post { text: escaped(&format!("{title}. {summary}")), unfurl_links: false, mrkdwn: false, blocks }
}

pub async fn send(http: &Http, url: &Url, letter: &Letter) -> Result<(), Failure> {
    let message: Message = serde_json::from_str(&letter.body).map_err(Failure::lasting)?;
    // The fight goes on under another id, and "over" would be false.
    if message.data.status == Status::Merged {
        return Ok(());
    }
    publish(http, url, &post(&message)).await
}

pub async fn send_test(http: &Http, url: &Url) -> Result<(), Failure> {
    let text = "This is a test from `flapwatch doctor`. Alerts about IAM drift will arrive here.";
    let blocks = vec![Block::Section { text: plain(text) }];
    publish(http, url, &Post { text: text.into(), unfurl_links: false, mrkdwn: false, blocks }).await
}

async fn publish(http: &Http, url: &Url, post: &Post) -> Result<(), Failure> {
    let request = http.client()?.post(url.clone()).timeout(Duration::from_secs(15)).json(post);
    // Slack answers with one word. Anything else may echo the URL.
    let word = |body: &[u8]| {
        let is_word = !body.is_empty() && body.iter().all(|b| b.is_ascii_lowercase() || *b == b'_');
        is_word.then(|| String::from_utf8_lossy(body).into_owned())
    };
    net::send(request, word).await.map(drop)
}
