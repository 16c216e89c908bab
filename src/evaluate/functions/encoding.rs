//! Functions that encode, decode and digest.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use md5::Md5;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};
use uuid::Uuid;

use super::Work::{Computes, Writes};
use super::text::of_one;
use super::{Row, exactly, yaml};
use crate::evaluate::json;
use crate::evaluate::types::Type;
use crate::evaluate::value::{Kind, Outcome, Sequence, Value, beyond, refused};

const NOT_IN_A_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b' ');

pub const FUNCTIONS: &[Row] = &[
    ("base64decode", Writes, base64decode),
    ("base64encode", Writes, |all| of_one(all, |text| STANDARD.encode(text))),
    ("csvdecode", Computes, csvdecode),
    ("jsondecode", Computes, jsondecode),
    ("jsonencode", Writes, |all| Ok(json::encode(&exactly::<1>(all)?[0])?.into())),
    ("yamldecode", Computes, |all| yaml::decode(&exactly::<1>(all)?[0].text_with_symbols()?)),
    ("urlencode", Writes, |all| {
        of_one(all, |text| utf8_percent_encode(text, NOT_IN_A_QUERY).to_string().replace(' ', "+"))
    }),
    ("md5", Writes, |all| of_one(all, |text| hex::encode(Md5::digest(text)))),
    ("sha1", Writes, |all| of_one(all, |text| hex::encode(Sha1::digest(text)))),
    ("uuidv5", Writes, uuidv5),
    ("sha256", Writes, |all| of_one(all, |text| hex::encode(Sha256::digest(text)))),
    ("sha512", Writes, |all| of_one(all, |text| hex::encode(Sha512::digest(text)))),
    ("base64sha256", Writes, |all| of_one(all, |text| STANDARD.encode(Sha256::digest(text)))),
    ("base64sha512", Writes, |all| of_one(all, |text| STANDARD.encode(Sha512::digest(text)))),
];

fn base64decode(arguments: &[Value]) -> Outcome {
    let text = exactly::<1>(arguments)?[0].text()?.replace(['\r', '\n'], "");
    let decoded = STANDARD.decode(text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    decoded.map_or(beyond("a text is not the base64 of another"), |text| Ok(text.into()))
}

fn uuidv5(arguments: &[Value]) -> Outcome {
    let [namespace, name] = exactly(arguments)?;
    let namespace = match &*namespace.text()? {
        "dns" => Uuid::NAMESPACE_DNS,
        "url" => Uuid::NAMESPACE_URL,
        "oid" => Uuid::NAMESPACE_OID,
        "x500" => Uuid::NAMESPACE_X500,
        other => other.parse().or_else(|_| beyond("a namespace is no UUID"))?,
    };
    let digest = Sha1::new().chain_update(namespace).chain_update(&*name.text()?).finalize();
    let start = digest.first_chunk().copied().unwrap_or_default();
    Ok(uuid::Builder::from_sha1_bytes(start).into_uuid().to_string().into())
}

fn jsondecode(arguments: &[Value]) -> Outcome {
    let [text] = exactly(arguments)?;
    match &text.kind {
        // A symbol inside a JSON string stays one. Anywhere else, it hides what the text says.
        Kind::Pattern(pattern) => json::decode(pattern).or_else(|_| text.text().map(Into::into)),
        _ => json::decode(&text.text()?),
    }
}

fn csvdecode(arguments: &[Value]) -> Outcome {
    let text = exactly::<1>(arguments)?[0].text()?;
    // Terraform keeps a byte-order mark in the first name, and the library drops it.
    if text.starts_with('\u{feff}') || text.trim().is_empty() {
        return beyond("a CSV text is empty, or starts with a byte-order mark");
    }
    let mut rows = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes()).into_records();
    let Some(Ok(names)) = rows.next() else { return refused("a text is not CSV") };
    let object = |row: &csv::StringRecord| Value::object(names.iter().zip(row.iter().map(Value::from)));
    let rows = rows
        .map(|row| row.map(|row| object(&row)).or_else(|_| refused("a row of CSV has other columns than the first")));
    if object(&names).width() < names.len() {
        return refused("a CSV text has two columns of one name");
    }
    Ok(Value::sequence(Sequence::List(Type::of(&object(&names))), rows.collect::<Outcome<_>>()?))
}
