//! Walks a value as serde shows it, to find what JSON would not give back.
//!
//! `serde_json` writes a float that is not finite as `null`, and nesting deep enough overflows the
//! stack: both are errors here. And the same JSON can stand for several values, such as `Some(None)`
//! and `None`, or two variants of an untagged enum. Their fingerprints differ.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::ser::{self, Error as _, Serialize};
use serde_json::{Error, Result};

use crate::limits::NESTING_DEPTH;

pub(super) fn fingerprint(value: &impl Serialize) -> Result<u64> {
    value.serialize(Shape { depth: 0 })
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[derive(Clone, Copy)]
struct Shape {
    depth: usize,
}

/// A compound value. Its members' hashes are added up, since two equal sets or maps need not give
/// them in the same order.
struct Members {
    shape: Shape,
    sum: u64,
    /// That of a map's current entry.
    key: u64,
}

impl Shape {
    fn nested(self) -> Result<Self> {
        if self.depth == NESTING_DEPTH {
            let message =
                format_args!("it is nested more than {NESTING_DEPTH} levels deep; flatten it");
            return Err(Error::custom(message));
        }
        Ok(Self { depth: self.depth + 1 })
    }

    fn members(self, name: &str) -> Result<Members> {
        Ok(Members { shape: self.nested()?, sum: hash(name), key: 0 })
    }
}

impl Members {
    fn add<T: Serialize + ?Sized>(&mut self, label: impl Hash, value: &T) -> Result<()> {
        self.sum = self.sum.wrapping_add(hash((label, value.serialize(self.shape)?)));
        Ok(())
    }
}

macro_rules! scalars {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        fn $method(self, $($argument: $type),*) -> Result<u64> {
            Ok(hash((stringify!($method), $($argument),*)))
        }
    )*};
}

type Name = &'static str;

impl ser::Serializer for Shape {
    type Ok = u64;
    type Error = Error;
    type SerializeSeq = Members;
    type SerializeTuple = Members;
    type SerializeTupleStruct = Members;
    type SerializeTupleVariant = Members;
    type SerializeMap = Members;
    type SerializeStruct = Members;
    type SerializeStructVariant = Members;

    scalars! {
        serialize_i8(it: i8) serialize_i16(it: i16) serialize_i32(it: i32) serialize_i64(it: i64)
        serialize_u8(it: u8) serialize_u16(it: u16) serialize_u32(it: u32) serialize_u64(it: u64)
        serialize_i128(it: i128) serialize_u128(it: u128) serialize_bool(it: bool)
        serialize_char(it: char) serialize_str(it: &str) serialize_bytes(it: &[u8])
        serialize_none() serialize_unit() serialize_unit_struct(name: Name)
        serialize_unit_variant(name: Name, index: u32, variant: Name)
    }

    fn serialize_f32(self, value: f32) -> Result<u64> {
        self.serialize_f64(value.into())
    }

    fn serialize_f64(self, value: f64) -> Result<u64> {
        if value.is_finite() {
            return Ok(hash(value.to_bits()));
        }
        Err(Error::custom(format_args!(
            "it holds the number {value}, which JSON cannot express; use an `Option` or a string"
        )))
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<u64> {
        Ok(hash(("some", value.serialize(self)?)))
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: Name, value: &T) -> Result<u64> {
        Ok(hash((name, value.serialize(self)?)))
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: Name,
        _: u32,
        variant: Name,
        value: &T,
    ) -> Result<u64> {
        Ok(hash((variant, value.serialize(self.nested()?)?)))
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Members> {
        self.members("[]")
    }

    fn serialize_tuple(self, _: usize) -> Result<Members> {
        self.members("()")
    }

    fn serialize_tuple_struct(self, name: Name, _: usize) -> Result<Members> {
        self.members(name)
    }

    fn serialize_tuple_variant(self, _: Name, _: u32, variant: Name, _: usize) -> Result<Members> {
        self.nested()?.members(variant)
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Members> {
        self.members("{}")
    }

    fn serialize_struct(self, name: Name, _: usize) -> Result<Members> {
        self.members(name)
    }

    fn serialize_struct_variant(self, _: Name, _: u32, variant: Name, _: usize) -> Result<Members> {
        self.nested()?.members(variant)
    }
}

macro_rules! compounds {
    ($($($compound:ident)|+ => $methods:tt)*) => {$($(compounds!($compound $methods);)+)*};
    ($compound:ident { $($methods:tt)* }) => {
        impl ser::$compound for Members {
            type Ok = u64;
            type Error = Error;

            $($methods)*

            fn end(self) -> Result<u64> {
                Ok(self.sum)
            }
        }
    };
}

compounds! {
    SerializeSeq | SerializeTuple => {
        fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
            self.add((), value)
        }
    }
    SerializeTupleStruct | SerializeTupleVariant => {
        fn serialize_field<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
            self.add((), value)
        }
    }
    SerializeMap => {
        fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
            key.serialize(self.shape).map(|key| self.key = key)
        }

        fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
            self.add(self.key, value)
        }
    }
    SerializeStruct | SerializeStructVariant => {
        fn serialize_field<T: Serialize + ?Sized>(&mut self, name: Name, value: &T) -> Result<()> {
            self.add(name, value)
        }
    }
}
