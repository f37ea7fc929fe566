//! A value that travels as JSON.

use std::ops::{Deref, DerefMut};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

/// Carries a value that needs an encoding that describes itself: a `serde_json::Value`, or a type
/// with serde's `flatten`, `untagged`, `tag` or `skip_serializing_if`.
///
/// It is slower and larger than a plain [`Value`](crate::Value), and JSON has no NaN or infinity.
/// It may be a whole value or one field. In text output it is the JSON of `T` itself.
///
/// ```
/// use overhand::{Dataset, Json};
/// use serde_json::json;
///
/// let rows = Dataset::from_iter([Json(json!({"day": 2})), Json(json!({"day": 1, "rain": true}))]);
/// let sorted = rows.sort_by_key(|row| row["day"].as_u64()).collect()?;
/// assert_eq!(sorted[0]["rain"], true);
/// # Ok::<(), overhand::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Json<T>(pub T);

impl<T: Serialize> Serialize for Json<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            return self.0.serialize(serializer);
        }
        serializer.serialize_str(&serde_json::to_string(&self.0).map_err(ser::Error::custom)?)
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Json<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return T::deserialize(deserializer).map(Self);
        }
        serde_json::from_str(<&str>::deserialize(deserializer)?)
            .map(Self)
            .map_err(de::Error::custom)
    }
}

impl<T> Deref for Json<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Json<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}
