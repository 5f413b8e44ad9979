//! The protobuf wire format, for messages that have no published schema.

/// The bytes of one message. Nothing is decoded until it is asked for.
///
/// The getters read as far as the bytes are well formed; [`ProtoMessage::parse`] checks all of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ProtoMessage<'a>(pub &'a [u8]);

/// A field's value. The wire does not say whether bytes are text, a message or a packed list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    /// An integer, an enum or a boolean.
    Varint(u64),
    /// The bits of a `fixed64`, an `sfixed64` or a `double`.
    Fixed64(u64),
    /// A length-delimited value.
    Bytes(&'a [u8]),
    /// The bits of a `fixed32`, an `sfixed32` or a `float`.
    Fixed32(u32),
}

/// The bytes end inside a field, or hold a tag that no encoder writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed;

impl<'a> ProtoMessage<'a> {
    /// A message whose own fields are all well formed. Those of the messages within it are not checked.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Malformed> {
        let message = Self(bytes);
        for field in message.fields() {
            field?;
        }
        Ok(message)
    }

    /// Each field's number and value, in wire order. An error is the last item.
    pub fn fields(self) -> impl Iterator<Item = Result<(u32, Value<'a>), Malformed>> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            if rest.is_empty() {
                return None;
            }
            let field = take_field(&mut rest);
            if field.is_none() {
                rest = &[];
            }
            Some(field.ok_or(Malformed))
        })
    }

    /// Every value of a field.
    pub fn values(self, number: u32) -> impl Iterator<Item = Value<'a>> {
        self.fields().flatten().filter(move |(found, _)| *found == number).map(|(_, value)| value)
    }

    /// Every length-delimited value of a field.
    pub fn repeated(self, number: u32) -> impl Iterator<Item = &'a [u8]> {
        self.values(number).filter_map(|value| if let Value::Bytes(bytes) = value { Some(bytes) } else { None })
    }

    /// A length-delimited field. As in any protobuf, the last value wins.
    pub fn bytes(self, number: u32) -> Option<&'a [u8]> {
        self.repeated(number).last()
    }

    /// A string field, if it is UTF-8.
    pub fn text(self, number: u32) -> Option<&'a str> {
        str::from_utf8(self.bytes(number)?).ok()
    }

    /// A field that holds a message.
    pub fn message(self, number: u32) -> Option<Self> {
        self.bytes(number).map(Self)
    }

    /// An integer, enum or boolean field.
    pub fn varint(self, number: u32) -> Option<u64> {
        self.values(number).filter_map(|value| if let Value::Varint(n) = value { Some(n) } else { None }).last()
    }
}

fn take_field<'a>(rest: &mut &'a [u8]) -> Option<(u32, Value<'a>)> {
    let tag = u32::try_from(take_varint(rest)?).ok()?;
    let value = match tag & 7 {
        0 => Value::Varint(take_varint(rest)?),
        1 => Value::Fixed64(u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?)),
        2 => {
            let length = usize::try_from(take_varint(rest)?).ok()?;
            Value::Bytes(rest.split_off(..length)?)
        }
        5 => Value::Fixed32(u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?)),
        // 3 and 4 are groups, which proto3 does not have.
        _ => return None,
    };
    let number = tag >> 3;
    (number != 0).then_some((number, value))
}

fn take_varint(rest: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *rest.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_of_every_wire_type_are_read() {
        let bytes = b"\x08\x96\x01\x11\x01\0\0\0\0\0\0\0\x1d\x02\0\0\0\xca\x03\x02hi\x22\x02\x08\x07\x22\x02\x08\x09";
        let message = ProtoMessage::parse(bytes).unwrap();
        assert_eq!(message.varint(1), Some(150));
        assert_eq!(message.values(2).collect::<Vec<_>>(), [Value::Fixed64(1)]);
        assert_eq!(message.values(3).collect::<Vec<_>>(), [Value::Fixed32(2)]);
        assert_eq!(message.text(57), Some("hi"));
        assert_eq!(message.repeated(4).count(), 2);
        assert_eq!(message.message(4).unwrap().varint(1), Some(9));
        assert_eq!((message.bytes(1), message.varint(57)), (None, None));
    }

    #[test]
    fn damage_is_an_error_that_spares_the_fields_before_it() {
        let too_long = [&[0x10][..], &[0xff; 10], &[0x01]].concat();
        for damage in
            [&b"\x12\x05ab"[..], b"\x10", b"\x11\x01", b"\x13", b"\x00\x00", b"\x12\xff\xff\xff\x7f", &too_long]
        {
            let bytes = [b"\x08\x01", damage].concat();
            assert_eq!(ProtoMessage::parse(&bytes), Err(Malformed), "{damage:?}");
            assert_eq!(ProtoMessage(&bytes).fields().collect::<Vec<_>>(), [Ok((1, Value::Varint(1))), Err(Malformed)]);
        }
    }
}
