//! What a value carries about where it came from.

use std::rc::Rc;

/// A root module's variable, or an input of one call. It is an index into the evaluator's list of them.
pub type InputId = usize;

#[derive(Clone, Debug, Default)]
pub struct Marks {
    pub is_sensitive: bool,
    /// It rests on a value that a pipeline may replace, such as a default.
    pub is_assumed: bool,
    /// Such a value chose it, as the condition of `a ? b : c`.
    pub is_switched: bool,
    /// Terraform may give it another type, such as a list where this is a tuple.
    pub is_loose: bool,
    /// Sorted.
    inputs: Option<Rc<[InputId]>>,
}

impl Marks {
    pub const NONE: Self =
        Self { is_sensitive: false, is_assumed: false, is_switched: false, is_loose: false, inputs: None };

    pub fn of_input(id: InputId) -> Self {
        Self { inputs: Some(Rc::new([id])), ..Self::NONE }
    }

    pub fn inputs(&self) -> &[InputId] {
        self.inputs.as_deref().unwrap_or_default()
    }

    pub fn add(&mut self, other: &Self) {
        self.is_sensitive |= other.is_sensitive;
        self.is_assumed |= other.is_assumed;
        self.is_switched |= other.is_switched;
        self.is_loose |= other.is_loose;
        let (own, more) = (self.inputs(), other.inputs());
        if own.is_empty() {
            self.inputs.clone_from(&other.inputs);
        } else if !more.iter().all(|id| own.binary_search(id).is_ok()) {
            let mut all = [own, more].concat();
            all.sort();
            all.dedup();
            self.inputs = Some(all.into());
        }
    }

    /// Without the inputs that fail the test.
    pub fn keeping(&self, keep: impl Fn(InputId) -> bool) -> Self {
        let kept: Rc<[InputId]> = self.inputs().iter().copied().filter(|id| keep(*id)).collect();
        Self { inputs: (!kept.is_empty()).then_some(kept), ..*self }
    }
}

impl<'a> FromIterator<&'a Marks> for Marks {
    fn from_iter<I: IntoIterator<Item = &'a Marks>>(each: I) -> Self {
        let mut all = Self::NONE;
        each.into_iter().for_each(|marks| all.add(marks));
        all
    }
}
