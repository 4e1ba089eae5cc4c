//! Stands in for `parquet/` in a build without that feature, where a Parquet file is refused like any foreign format.

pub mod part {
    use crate::context::Context;
    use crate::error::Result;
    use crate::input::layout::InputLayout;
    use crate::input::name::InputName;
    use crate::input::projection::{PartFacts, Projection};
    use crate::input::read::ByteStream;
    use crate::input::source::file::SeekableFile;

    pub struct ParquetPart {
        pub index: usize,
        pub is_always_read: bool,
        never: std::convert::Infallible,
    }

    #[derive(Default)]
    pub struct PartBinder {
        pub ruled_out: u64,
    }

    impl ParquetPart {
        pub fn all_of(_: &Context, _: &InputName, _: &SeekableFile) -> Result<Vec<Self>> {
            unreachable!("no file is taken for Parquet")
        }

        pub fn open(&self, _: &InputLayout) -> Result<ByteStream> {
            match self.never {}
        }
    }

    impl PartBinder {
        pub fn bind(
            &mut self,
            _: &Context,
            _: &Projection,
            part: &mut ParquetPart,
        ) -> Result<PartFacts> {
            match part.never {}
        }
    }
}
