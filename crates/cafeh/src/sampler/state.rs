//! One configuration of signals.

use crate::Kind;
use crate::prior::effects::{EffectClass, Sign};
use crate::prior::pattern::Pattern;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Signal {
    /// An index into the candidates.
    pub(crate) variant: usize,
    /// The index of a root signal; `None` for a root.
    pub(crate) parent: Option<usize>,
    pub(crate) pattern: Pattern,
}

#[derive(Debug)]
pub(crate) struct State {
    study_count: usize,
    pub(crate) signals: Vec<Signal>,
    /// Signals × studies; `None` where inactive.
    classes: Vec<Option<EffectClass>>,
    /// Signals × studies; 0 where inactive.
    effects: Vec<f32>,
}

impl Clone for State {
    fn clone(&self) -> Self {
        let mut copy = Self::new(self.study_count);
        copy.clone_from(self);
        copy
    }

    fn clone_from(&mut self, source: &Self) {
        self.study_count = source.study_count;
        self.signals.clone_from(&source.signals);
        self.classes.clone_from(&source.classes);
        self.effects.clone_from(&source.effects);
    }
}

impl State {
    pub(crate) fn new(study_count: usize) -> Self {
        Self { study_count, signals: Vec::new(), classes: Vec::new(), effects: Vec::new() }
    }

    pub(crate) fn len(&self) -> usize {
        self.signals.len()
    }

    pub(crate) fn get_class(&self, signal: usize, study: usize) -> Option<EffectClass> {
        self.classes[signal * self.study_count + study]
    }

    pub(crate) fn is_active(&self, signal: usize, study: usize) -> bool {
        self.get_class(signal, study).is_some()
    }

    /// Sets a signal's class in a study of this `kind`. An inactive signal's effect becomes 0.
    pub(crate) fn set_class(
        &mut self,
        signal: usize,
        study: usize,
        kind: Kind,
        class: Option<EffectClass>,
    ) {
        let index = signal * self.study_count + study;
        let old = std::mem::replace(&mut self.classes[index], class);
        self.signals[signal].pattern.update(
            study,
            kind,
            old.map(|c| c.sign),
            class.map(|c| c.sign),
        );
        if class.is_none() {
            self.effects[index] = 0.0;
        }
    }

    /// A signal's effect in each study.
    pub(crate) fn get_effects(&self, signal: usize) -> &[f32] {
        &self.effects[signal * self.study_count..][..self.study_count]
    }

    pub(crate) fn set_effect(&mut self, signal: usize, study: usize, effect: f32) {
        self.effects[signal * self.study_count + study] = effect;
    }

    /// Reverses the sign of a signal's effects.
    pub(crate) fn negate(&mut self, signal: usize) {
        let range = signal * self.study_count..(signal + 1) * self.study_count;
        for (class, effect) in self.classes[range.clone()].iter_mut().zip(&mut self.effects[range])
        {
            *class = class.map(|class| class.multiply(Sign::Negative));
            *effect = -*effect;
        }
        self.signals[signal].pattern.negate();
    }

    pub(crate) fn is_occupied(&self, variant: usize) -> bool {
        self.signals.iter().any(|signal| signal.variant == variant)
    }

    pub(crate) fn iter_children(&self, parent: usize) -> impl Iterator<Item = usize> {
        (0..self.len()).filter(move |&child| self.signals[child].parent == Some(parent))
    }

    pub(crate) fn has_children(&self, signal: usize) -> bool {
        self.iter_children(signal).next().is_some()
    }

    /// Appends a root that is active in no study, and returns its index.
    pub(crate) fn push(&mut self, variant: usize) -> usize {
        self.signals.push(Signal { variant, parent: None, pattern: Pattern::default() });
        self.classes.resize(self.len() * self.study_count, None);
        self.effects.resize(self.len() * self.study_count, 0.0);
        self.len() - 1
    }

    /// Removes the last signal, which has no children.
    pub(crate) fn pop(&mut self) {
        self.signals.pop();
        self.classes.truncate(self.len() * self.study_count);
        self.effects.truncate(self.len() * self.study_count);
    }

    /// Exchanges the variants, activities and effects of two signals, but not their parents.
    pub(crate) fn swap_contents(&mut self, a: usize, b: usize) {
        let (first, second) = (self.signals[a], self.signals[b]);
        self.signals[a] = Signal { parent: first.parent, ..second };
        self.signals[b] = Signal { parent: second.parent, ..first };
        for study in 0..self.study_count {
            self.classes.swap(a * self.study_count + study, b * self.study_count + study);
            self.effects.swap(a * self.study_count + study, b * self.study_count + study);
        }
    }

    /// Exchanges the indices of two signals.
    pub(crate) fn swap(&mut self, a: usize, b: usize) {
        self.swap_contents(a, b);
        (self.signals[a].parent, self.signals[b].parent) =
            (self.signals[b].parent, self.signals[a].parent);
        for parent in self.signals.iter_mut().filter_map(|signal| signal.parent.as_mut()) {
            *parent = if *parent == a {
                b
            } else if *parent == b {
                a
            } else {
                *parent
            };
        }
    }
}
