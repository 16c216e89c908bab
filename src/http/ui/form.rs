//! The fields of a page's search form, as its address has them. Every link on the page is made from these.

use crate::http::Params;

#[derive(Clone)]
pub struct Fields {
    pairs: Vec<(String, String)>,
    /// Keys that mean nothing here. A link from a mail or a chat often has some, so they are no error.
    pub ignored: Vec<String>,
}

impl Fields {
    /// A form sends its empty fields too, and those count as not given.
    pub fn of(params: &Params, keys: &[&str]) -> Self {
        let given = params.pairs().iter().map(|(key, value)| (key.clone(), value.trim().to_owned()));
        let (pairs, others): (Vec<_>, Vec<_>) =
            given.filter(|(_, value)| !value.is_empty()).partition(|(key, _)| keys.contains(&key.as_str()));
        Self { pairs, ignored: others.into_iter().map(|(key, _)| key).filter(|key| !key.starts_with("utm_")).collect() }
    }

    pub fn pairs(&self) -> &[(String, String)] {
        &self.pairs
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.pairs.iter().find(|(given, _)| given == key).map(|(_, value)| value.as_str())
    }

    pub fn value(&self, key: &str) -> &str {
        self.get(key).unwrap_or_default()
    }

    pub fn take(&mut self, key: &str) -> Option<String> {
        self.pairs.extract_if(.., |(given, _)| given == key).map(|(_, value)| value).last()
    }

    /// Those that have no field of their own in the form.
    pub fn other_than(&self, keys: &[&str]) -> Vec<&(String, String)> {
        self.pairs.iter().filter(|(key, _)| !keys.contains(&key.as_str())).collect()
    }

    pub fn with(&self, key: &str, value: &str) -> Self {
        let mut fields = self.without(key);
        fields.pairs.push((key.to_owned(), value.to_owned()));
        fields
    }

    pub fn without(&self, key: &str) -> Self {
        let mut fields = self.clone();
        fields.take(key);
        fields
    }

    pub fn query(&self) -> String {
        serde_urlencoded::to_string(&self.pairs).expect("pairs of texts are a query")
    }
}
