//! Taking in a state's bytes: within its size, at a useful speed, and cut down as they come.

use std::io::{self, Read};
use std::pin::pin;
use std::time::Duration;

use futures_util::{Stream, TryStreamExt};
use tokio::time::Instant;

use crate::cloud::CLOUDS;
use crate::net::Failure;
use crate::terraform::Sieve;

/// After this long, a download must have kept up the least speed. One that drips would otherwise never end.
const GRACE: Duration = Duration::from_secs(15);
const LEAST_BYTES_PER_SECOND: u64 = 10_000;

pub async fn download(
    chunks: impl Stream<Item = Result<impl AsRef<[u8]>, Failure>>,
    largest: u64,
) -> Result<Vec<u8>, Failure> {
    let (mut chunks, mut sieve, mut size, start) = (pin!(chunks), Sieve::new(CLOUDS), 0, Instant::now());
    while let Some(chunk) = chunks.try_next().await? {
        size += chunk.as_ref().len() as u64;
        Failure::unless_within(size, largest)?;
        if size < start.elapsed().saturating_sub(GRACE).as_secs() * LEAST_BYTES_PER_SECOND {
            let seconds = start.elapsed().as_secs();
            return Err(Failure::lasting(format!("it comes too slowly: {size} bytes in {seconds} seconds")));
        }
        sieve.push(chunk.as_ref());
    }
    Ok(sieve.finish())
}

pub async fn download_answer(response: reqwest::Response, largest: u64) -> Result<Vec<u8>, Failure> {
    Failure::unless_within(response.content_length().unwrap_or(0), largest)?;
    download(response.bytes_stream().err_into(), largest).await
}

/// For a file or a pipe.
pub fn read_state(mut from: impl Read, largest: u64) -> Result<Vec<u8>, Failure> {
    let (mut sieve, mut size, mut buffer) = (Sieve::new(CLOUDS), 0, vec![0; 64 << 10]);
    loop {
        let count = match from.read(&mut buffer) {
            Ok(0) => return Ok(sieve.finish()),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            count => count.map_err(Failure::lasting)?,
        };
        size += count as u64;
        Failure::unless_within(size, largest)?;
        sieve.push(&buffer[..count]);
    }
}
