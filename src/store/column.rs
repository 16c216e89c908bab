//! How the model's types sit in the few column types that both databases share.

use std::collections::BTreeSet;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::any::{AnyTypeInfo, AnyValueRef};
use sqlx::encode::IsNull;
use sqlx::error::BoxDynError;
use sqlx::{Any, Database, Decode, Encode, Type};

use super::parent::Learned;
use super::queue::{JobKind, Priority};
use crate::history::Witness;
use crate::model::{FailureKind, FindingId, Mention, Scope, SourceType, StateName, Time};

type Buffer = <Any as Database>::ArgumentBuffer;

/// SQLite's booleans do not decode through `Any`.
pub struct Flag(pub bool);

impl From<Flag> for bool {
    fn from(flag: Flag) -> Self {
        flag.0
    }
}

/// A state's serial is unsigned, and a column is not.
pub struct Serial(pub u64);

impl From<Serial> for u64 {
    fn from(serial: Serial) -> Self {
        serial.0
    }
}

pub struct Json<T>(pub T);

/// PostgreSQL refuses that character, and one odd state must not fail a whole batch.
pub fn without_nul(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

/// Thousands of names come back as one text with this between them, as a row for each costs far more to fetch.
pub const SEPARATOR: char = '\u{1f}';

pub fn scopes_in(names: Option<String>) -> BTreeSet<Scope> {
    names.iter().flat_map(|names| names.split(SEPARATOR)).map(Scope::from_canonical).collect()
}

macro_rules! column {
    ($type:ty as $plain:ty, |$out:ident| $encode:expr, |$in:ident| $decode:expr) => {
        impl Type<Any> for $type {
            fn type_info() -> AnyTypeInfo {
                <$plain as Type<Any>>::type_info()
            }

            fn compatible(other: &AnyTypeInfo) -> bool {
                <$plain as Type<Any>>::compatible(other)
            }
        }

        impl Encode<'_, Any> for $type {
            fn encode_by_ref(&self, buffer: &mut Buffer) -> Result<IsNull, BoxDynError> {
                let $out = self;
                <$plain as Encode<Any>>::encode($encode, buffer)
            }
        }

        impl Decode<'_, Any> for $type {
            fn decode(value: AnyValueRef) -> Result<Self, BoxDynError> {
                let $in = <$plain as Decode<Any>>::decode(value)?;
                Ok($decode)
            }
        }
    };
}

column!(Time as i64, |time| time.micros(), |micros| Time::from_micros(micros));
column!(Priority as i64, |priority| priority.rank(), |rank| Priority::of_rank(rank));
column!(JobKind as String, |kind| kind.to_string(), |text| text.parse()?);
column!(FailureKind as String, |kind| kind.to_string(), |text| text.parse()?);
column!(Mention as String, |what| what.to_string(), |text| text.parse()?);
column!(Witness as String, |witness| witness.to_string(), |text| text.parse()?);
column!(Learned as String, |how| how.to_string(), |text| text.parse()?);
column!(Serial as i64, |serial| serial.0.cast_signed(), |number| Serial(number.cast_unsigned()));
column!(Flag as i64, |flag| flag.0.into(), |number| Flag(number != 0));
column!(Scope as String, |scope| without_nul(scope.as_str()), |text| Scope::from_canonical(&text));
column!(StateName as String, |name| name.to_string(), |text| StateName::new(&text));
column!(FindingId as String, |id| id.to_string(), |text| FindingId::new(&text));
column!(SourceType as String, |word| word.to_string(), |text| text.parse()?);

impl<T> Type<Any> for Json<T> {
    fn type_info() -> AnyTypeInfo {
        <String as Type<Any>>::type_info()
    }
}

impl<T: Serialize> Encode<'_, Any> for Json<T> {
    fn encode_by_ref(&self, buffer: &mut Buffer) -> Result<IsNull, BoxDynError> {
        <String as Encode<Any>>::encode(serde_json::to_string(&self.0)?, buffer)
    }
}

impl<T: DeserializeOwned> Decode<'_, Any> for Json<T> {
    fn decode(value: AnyValueRef) -> Result<Self, BoxDynError> {
        Ok(Self(serde_json::from_str(<&str as Decode<Any>>::decode(value)?)?))
    }
}
