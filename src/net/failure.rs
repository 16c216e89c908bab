//! Why a call failed: a kind for the code, and a message for people.

use std::time::Duration;

use reqwest::StatusCode;

use crate::model::FailureKind;

const LONGEST_EXPLANATION: usize = 600;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    /// None if no answer came.
    pub status: Option<StatusCode>,
    /// The service's own name for the error, such as `SERVICE_DISABLED`.
    pub code: Option<String>,
    pub retry_after: Option<Duration>,
}

/// What a service says in the body of an answer that is no success.
#[derive(Default)]
pub struct ServiceError {
    pub words: String,
    pub code: Option<String>,
    /// Where the service means something other than its status does.
    pub kind: Option<FailureKind>,
}

impl ServiceError {
    pub fn of_code(code: &str) -> Self {
        Self { words: code.to_owned(), code: Some(code.to_owned()), kind: None }
    }
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string(), status: None, code: None, retry_after: None }
    }

    pub fn lasting(message: impl ToString) -> Self {
        Self::new(FailureKind::Invalid, message)
    }

    pub fn passing(message: impl ToString) -> Self {
        Self::new(FailureKind::Unavailable, message)
    }

    pub fn of_answer(status: StatusCode, error: Option<ServiceError>) -> Self {
        let by_status = match status.as_u16() {
            401 => FailureKind::Unauthenticated,
            403 => FailureKind::Refused,
            // Without the service's own error, a 404 is a proxy or a wrong endpoint speaking.
            404 if error.is_some() => FailureKind::Gone,
            429 => FailureKind::Throttled,
            408 | 500..600 => FailureKind::Unavailable,
            _ => FailureKind::Invalid,
        };
        let Some(ServiceError { words, code, kind }) = error else {
            return Self { status: Some(status), ..Self::new(by_status, format!("HTTP {status}")) };
        };
        let words: String = words.chars().take(LONGEST_EXPLANATION).collect();
        Self { status: Some(status), code, ..Self::new(kind.unwrap_or(by_status), format!("HTTP {status}: {words}")) }
    }

    pub fn unless_within(bytes: u64, limit: u64) -> Result<(), Self> {
        if bytes > limit {
            return Err(Self::lasting(format!("it is larger than the limit of {} MB", limit >> 20)));
        }
        Ok(())
    }

    pub fn advise(self, advice: &str) -> Self {
        Self { message: format!("{}; {advice}", self.message.trim_end_matches('.')), ..self }
    }

    /// Says where it happened, before what did.
    pub fn at(self, place: impl std::fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    /// Whether another try may succeed.
    pub fn may_pass(&self) -> bool {
        matches!(self.kind, FailureKind::Throttled | FailureKind::Unavailable)
    }

    /// Whether the service answered, and will answer the same again.
    pub fn is_final_answer(&self) -> bool {
        self.status.is_some() && !self.may_pass()
    }

    pub fn has_status(&self, status: u16) -> bool {
        self.status.is_some_and(|answered| answered == status)
    }

    pub fn has_code(&self, code: &str) -> bool {
        self.code.as_deref() == Some(code)
    }
}

/// The library's message would have the URL, which may be a secret.
impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() {
            return Self::passing("timed out");
        }
        Self::passing(format!("{:#}", anyhow::Error::from(error.without_url())))
    }
}

/// For work that can fail in other ways too.
impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        error.downcast().unwrap_or_else(|other| Self::lasting(format!("{other:#}")))
    }
}
