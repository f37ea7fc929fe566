//! Hadoop's `CombineFileInputFormat`: many files for one map.

use overhand_shuffle::Result;

use super::split::check_count;
use super::{
    Compression, InputFile, InputFormat, Piece, ReadContext, RecordReader, Split, SplitRule, Splits,
};
use crate::{Settings, keys};

/// Another format, with splits that gather files until they reach `split.maxsize`. Without that
/// setting, all files make one split.
#[derive(Clone, Debug)]
pub struct CombinedInput<F>(pub F);

impl<F: InputFormat> InputFormat for CombinedInput<F> {
    fn splits(
        &self,
        files: &[InputFile],
        settings: &Settings,
        _: SplitRule,
        context: &ReadContext,
    ) -> Result<Splits> {
        let max = settings.value(&keys::SPLIT_MAXSIZE).filter(|&max| max > 0).unwrap_or(u64::MAX);
        let (mut splits, mut open, mut gathered) = (Splits::default(), Split::default(), 0);
        for file in files {
            let mut start = 0;
            let cut_as = match file.stamp.len > max {
                true => Compression::for_cutting(&self.0, file, context)?,
                false => None,
            };
            let compression = cut_as.unwrap_or_default();
            loop {
                let len = match file.stamp.len - start {
                    left if left <= max || cut_as.is_none() => left,
                    // As in Hadoop, the end of a file becomes two halves, not one full and one tiny piece.
                    left if left / 2 < max => left / 2,
                    _ => max,
                };
                open.pieces.push(Piece { compression, ..Piece::new(file, start, len) });
                (start, gathered) = (start + len, gathered + len);
                if gathered >= max {
                    splits.push(std::mem::take(&mut open));
                    check_count(splits.len(), keys::SPLIT_MAXSIZE.name())?;
                    gathered = 0;
                }
                if start == file.stamp.len {
                    break;
                }
            }
        }
        splits.extend(Some(open).filter(|split| !split.pieces.is_empty()));
        Ok(splits)
    }

    fn open(&self, split: &Split, context: &ReadContext) -> Result<Box<dyn RecordReader>> {
        self.0.open(split, context)
    }
}
