//! What a Slack message says.
//!
//! Whatever comes from a state or a cloud goes in `plain_text`, where no mark, link or mention means anything.

use std::collections::BTreeMap;

use serde::Serialize;

use super::News;
use crate::model::{Finding, Status};
use crate::report::{by_holder, lines};

const LONGEST_TEXT: usize = 2900;
const LINES: usize = 8;

#[derive(Serialize)]
pub struct Post {
    text: String,
    unfurl_links: bool,
    mrkdwn: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    blocks: Vec<Block>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    Header { text: Text },
    Section { text: Text },
    Context { elements: Vec<Text> },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Text {
    PlainText { text: String, emoji: bool },
    Mrkdwn { text: String, verbatim: bool },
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

fn section(text: &str) -> Block {
    Block::Section { text: plain(text) }
}

fn list(title: &str, lines: Vec<String>) -> Option<Block> {
    (!lines.is_empty()).then(|| section(&format!("{title}\n• {}", lines::at_most(LINES, lines).join("\n• "))))
}

/// The URL is made of `public_url` and an id.
fn link(url: &str, label: &str) -> Text {
    Text::Mrkdwn { text: format!("<{}|{label}>", escaped(url)), verbatim: true }
}

/// A title and a sentence.
fn headline(news: &News) -> (String, String) {
    let what = |finding: &Finding| if finding.fight { "IAM fight" } else { "IAM drift" };
    match news {
        News::Opened(it) => (format!("{}: {} ({})", what(it), it.kind, it.severity), it.summary.clone()),
        News::Worsened(it) => (format!("{} got worse: {} ({})", what(it), it.kind, it.severity), it.summary.clone()),
        News::Resolved(it) => {
            let end = match it.status {
                Status::Unwatched => "no longer watched",
                Status::Ignored => "now ignored",
                Status::Merged => "is now part of a fight",
                _ => "is over",
            };
            (format!("{} {end}", what(it)), format!("It was: {}", it.summary))
        }
        News::Failing(it) => {
            ("A source cannot be read".into(), format!("Drift in {} is not being seen: {}", it.source, it.message))
        }
        News::Recovered(it) if it.last_success.is_none() => {
            ("A failing source is no longer watched".into(), it.source.clone())
        }
        News::Recovered(it) => ("A source is no longer failing".into(), it.source.clone()),
    }
}

impl Post {
    pub fn new(text: &str, blocks: Vec<Block>) -> Self {
        Self { text: escaped(text), unfurl_links: false, mrkdwn: false, blocks }
    }

    pub fn text_alone(self) -> Self {
        Self { blocks: Vec::new(), ..self }
    }

    pub fn of(news: &News) -> Self {
        let (title, sentence) = headline(news);
        let mut blocks = vec![Block::Header { text: plain(&title) }, section(&sentence)];
        if let News::Opened(finding) | News::Worsened(finding) = news {
            blocks.extend(list("Resources", finding.resources.iter().map(lines::resource).collect()));
            blocks.extend(list("Grants", by_holder(&finding.grants).iter().map(lines::grant).collect()));
            blocks.extend(list("Changed by", finding.actors.iter().map(lines::actor).collect()));
            blocks.push(section(&format!("Fix: {}", finding.fix.summary)));
            blocks.extend(finding.caveat.iter().map(|caveat| Block::Context { elements: vec![plain(caveat)] }));
        }
        if let News::Opened(finding) | News::Worsened(finding) | News::Resolved(finding) = news {
            let links = finding.url.iter().map(|url| link(url, "Timeline and fix"));
            blocks.push(Block::Context {
                elements: links.chain([plain(&format!("{} · {}", finding.id, finding.scope))]).collect(),
            });
        }
        Self::new(&format!("{title}. {sentence}"), blocks)
    }

    /// How many there are of each sort, and the worst few.
    pub fn digest(all: &[News], url: Option<String>) -> Self {
        let mut all: Vec<_> = all.iter().collect();
        all.sort_by_key(|news| match news {
            News::Opened(finding) | News::Worsened(finding) => finding.rank(),
            News::Failing(_) => 1,
            _ => i64::MAX,
        });
        let mut counts = BTreeMap::new();
        all.iter().for_each(|news| *counts.entry(headline(news).0).or_insert(0) += 1);
        let counts: Vec<_> = counts.iter().map(|(title, count)| format!("{count} × {title}")).collect();
        let title = format!("flapwatch: {} updates", all.len());
        let mut blocks = vec![Block::Header { text: plain(&title) }, section(&counts.join("\n"))];
        blocks.extend(
            all.iter()
                .take(LINES)
                .map(|news| headline(news))
                .map(|(title, sentence)| section(&format!("{title}. {sentence}"))),
        );
        let rest = url.map_or_else(|| plain("/drift has them all."), |url| link(&url, "See them all"));
        blocks.push(Block::Context { elements: vec![rest] });
        Self::new(&format!("{title}. {}", counts.join("; ")), blocks)
    }
}
