//! Slack's incoming webhooks: one message a second, and one digest for a burst.

use std::time::Duration;

use url::Url;

use super::notifier::Notifier;
use super::slack_post::Post;
use super::{Message, News};
use crate::model::{Status, Time};
use crate::net::{self, Failure, Http, ServiceError};
use crate::store::outbox::Outgoing;

/// More messages than this at once are a digest.
const ONE_BY_ONE: usize = 3;
/// Messages wait while more keep coming, but not for ever.
const LULL: Duration = Duration::from_secs(3);
const LONGEST_WAIT: Duration = Duration::from_mins(2);
const BAD_BLOCKS: [&str; 2] = ["invalid_blocks", "invalid_blocks_format"];

pub struct Slack {
    pub http: Http,
    pub url: Url,
    /// The list of findings, to which a digest links.
    pub page: Option<String>,
}

#[async_trait::async_trait]
impl Notifier for Slack {
    fn batch<'a>(&self, due: &'a [Outgoing], now: Time) -> &'a [Outgoing] {
        match due {
            [oldest, ..]
                if oldest.next_at + LONGEST_WAIT > now
                    && due.iter().any(|message| message.attempts == 0 && message.next_at + LULL > now) =>
            {
                &[]
            }
            _ if due.len() > ONE_BY_ONE => due,
            _ => &due[..due.len().min(1)],
        }
    }

    async fn send(&self, messages: &[Outgoing]) -> Result<(), Failure> {
        let mut news = Message::news_in(messages)?;
        // Two fights have become one, which goes on under the other's id.
        news.retain(
            |news| !matches!(news, News::Resolved(finding) if finding.status == Status::Merged && finding.fight),
        );
        let post = match &news[..] {
            [] => return Ok(()),
            [one] => Post::of(one),
            many => Post::digest(many, self.page.clone()),
        };
        match self.publish(&post).await {
            Err(failure) if failure.code.as_ref().is_some_and(|code| BAD_BLOCKS.contains(&code.as_str())) => {
                self.publish(&post.text_alone()).await
            }
            sent => sent,
        }
    }

    fn pace(&self) -> Duration {
        Duration::from_secs(1)
    }

    async fn test(&self) -> Result<(), Failure> {
        let text = "This is a test from `flapwatch doctor`. Alerts about IAM drift will arrive here.";
        self.publish(&Post::new(text, Vec::new())).await
    }
}

impl Slack {
    async fn publish(&self, post: &Post) -> Result<(), Failure> {
        let request = self.http.client()?.post(self.url.clone()).timeout(Duration::from_secs(15)).json(post);
        // Slack answers with one word. Anything else may echo the URL.
        let word = |body: &[u8]| {
            let is_word = !body.is_empty() && body.iter().all(|b| b.is_ascii_lowercase() || *b == b'_');
            is_word.then(|| ServiceError::of_code(&String::from_utf8_lossy(body)))
        };
        net::send(request, word).await.map(drop)
    }
}
