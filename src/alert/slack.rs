//! Slack's incoming webhooks: one message a second, and one digest for a burst.

use std::time::Duration;

use url::Url;

use super::slack_post::Post;
use super::{Message, News};
use crate::model::{Status, Time};
use crate::net::{self, Failure, Http};
use crate::store::outbox::Letter;

pub const PACE: Duration = Duration::from_secs(1);
/// More letters than this at once are a digest.
const ONE_BY_ONE: usize = 3;
/// Letters wait while more keep coming, but not for ever.
const LULL: Duration = Duration::from_secs(3);
const LONGEST_WAIT: Duration = Duration::from_mins(2);

/// Which of the due letters, oldest first, go in the next post.
pub fn next_post(letters: &[Letter], now: Time) -> &[Letter] {
    match letters {
        [oldest, ..]
            if oldest.next_at + LONGEST_WAIT > now
                && letters.iter().any(|own| own.attempts == 0 && own.next_at + LULL > now) =>
        {
            &[]
        }
        _ if letters.len() > ONE_BY_ONE => letters,
        _ => &letters[..letters.len().min(1)],
    }
}

pub async fn send(http: &Http, url: &Url, letters: &[Letter], link: Option<String>) -> Result<(), Failure> {
    let news = letters.iter().map(|letter| serde_json::from_str(&letter.body).map(|message: Message| message.news));
    let mut news = news.collect::<Result<Vec<_>, _>>().map_err(Failure::lasting)?;
    // Two fights have become one, which goes on under the other's id.
    news.retain(|news| !matches!(news, News::Resolved(finding) if finding.status == Status::Merged && finding.fight));
    let post = match &news[..] {
        [] => return Ok(()),
        [one] => Post::of(one),
        many => Post::digest(many, link),
    };
    match publish(http, url, &post).await {
        Err(failure) if failure.message.contains("invalid_blocks") => publish(http, url, &post.text_alone()).await,
        sent => sent,
    }
}

pub async fn send_test(http: &Http, url: &Url) -> Result<(), Failure> {
    publish(
        http,
        url,
        &Post::new("This is a test from `flapwatch doctor`. Alerts about IAM drift will arrive here.", Vec::new()),
    )
    .await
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
