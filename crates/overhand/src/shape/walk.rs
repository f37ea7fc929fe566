//! Finds a serde type's shape, by probing each of its fields in turn.

use serde::de::DeserializeOwned;

use super::Shape;
use super::probe::{Found, MOST_PROBES, Request, probe};

pub(crate) fn of_serde_type<T: DeserializeOwned>() -> Shape {
    Walk { probe: &probe::<T>, path: Vec::new(), enclosing: Vec::new(), probes: 0 }.shape()
}

struct Walk<'a> {
    probe: &'a dyn Fn(&[usize]) -> Option<Found>,
    path: Vec<usize>,
    /// The types along the path, by which a recursive one is noticed.
    enclosing: Vec<Option<&'static str>>,
    probes: usize,
}

impl Walk<'_> {
    fn shape(&mut self) -> Shape {
        self.probes += 1;
        let found = (self.probes <= MOST_PROBES).then(|| (self.probe)(&self.path)).flatten();
        let Some(Found(request, asker)) = found else { return Shape::Unknown };
        if asker.is_some() && self.enclosing.contains(&asker) {
            return Shape::Unknown;
        }
        self.enclosing.push(asker);
        let shape = match request {
            Request::Scalar(name) => Shape::scalar(name),
            Request::Option => Shape::Option(Shape::fields(self.children(1)).into()),
            Request::Sequence => Shape::List(Shape::fields(self.children(1)).into()),
            Request::Map => Shape::List(Shape::fields(self.children(2)).into()),
            Request::Fields(count) => Shape::fields(self.children(count)),
            Request::Enum(count) => Shape::Enum(self.children(count)),
        };
        self.enclosing.pop();
        shape
    }

    fn children(&mut self, count: usize) -> Vec<Shape> {
        let child = |number| {
            self.path.push(number);
            let shape = self.shape();
            self.path.pop();
            shape
        };
        (0..count).map(child).collect()
    }
}
