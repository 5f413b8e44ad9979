//! Runs the model on the CPU, in this process.

use std::borrow::Cow;
use std::sync::Arc;

use longhouse_archive::Embedder;
use rten::{ModelOptions, RunOptions, ThreadPool, Value, op_registry};
use rten_text::normalizers::{self, BertOptions, Normalizer};
use rten_text::pre_tokenizers::{self, PreTokenizer};
use rten_text::tokenizer::Tokenizer;
use thread_priority::{ThreadPriority, set_current_thread_priority};

use super::Priority;
use crate::Mask;

/// The model was trained on no more.
const MAX_TOKENS: usize = 256;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub(super) struct MiniLm {
    name: String,
    mask: Mask,
    model: rten::Model,
    tokenizer: Tokenizer,
    /// `None` for the runtime's own, which has every core.
    threads: Option<Arc<ThreadPool>>,
}

impl MiniLm {
    pub(super) fn new(
        name: String,
        mask: Mask,
        weights: Vec<u8>,
        tokenizer: &[u8],
        priority: Priority,
    ) -> Result<Self> {
        // The operators that are not named here stay out of the program.
        let operators = op_registry!(
            Add,
            Cast,
            Concat,
            DequantizeLinear,
            Div,
            DynamicQuantizeLinear,
            Erf,
            Gather,
            MatMul,
            MatMulInteger,
            Mul,
            Pow,
            ReduceMean,
            Reshape,
            Shape,
            Slice,
            Softmax,
            Sqrt,
            Sub,
            Transpose,
            Unsqueeze
        );
        let threads = (priority == Priority::Background).then(|| {
            let threads = ThreadPool::with_num_threads(1);
            if let Err(error) = threads.run(|| set_current_thread_priority(ThreadPriority::Min)) {
                tracing::debug!("the embedding model keeps its priority: {error}");
            }
            Arc::new(threads)
        });
        Ok(Self {
            name,
            mask,
            model: ModelOptions::with_ops(operators).prepack_weights(true).load(weights)?,
            tokenizer: Tokenizer::from_json(str::from_utf8(tokenizer)?)?,
            threads,
        })
    }

    /// The steps of `Tokenizer::encode`, which itself panics on a text that ends in a word of several tokens.
    fn tokens(&self, text: &str) -> Result<Vec<u32>> {
        let (plain, _) =
            normalizers::Bert::new(BertOptions { lowercase: true, strip_accents: true }).normalize(text)?;
        let mut tokens = vec![self.tokenizer.get_token_id("[CLS]")?];
        for word in pre_tokenizers::Bert::new().pre_tokenize(&plain)? {
            tokens.extend(self.tokenizer.model().encode(word)?);
        }
        tokens.truncate(MAX_TOKENS - 1);
        tokens.push(self.tokenizer.get_token_id("[SEP]")?);
        Ok(tokens)
    }
}

impl Embedder for MiniLm {
    fn name(&self) -> &str {
        &self.name
    }

    fn masked<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.mask.text(text).into()
    }

    /// Texts go through one at a time. The model scales its numbers by batch, so a vector would depend on its batch.
    fn embed(&self, text: &str) -> Result<Vec<f32>> {
        let tokens = self.tokens(text)?;
        let count = tokens.len();
        let input = |name, values: Vec<i32>| -> Result<_> {
            Ok((self.model.node_id(name)?, Value::from_shape([1, count], values)?.into()))
        };
        let inputs = vec![
            input("input_ids", tokens.into_iter().map(u32::cast_signed).collect())?,
            input("attention_mask", vec![1; count])?,
            input("token_type_ids", vec![0; count])?,
        ];
        let options = RunOptions::default().with_thread_pool(self.threads.clone());
        let [output] = self.model.run_n(inputs, [self.model.node_id("last_hidden_state")?], Some(options))?;
        let ([_, _, dimensions], of_tokens) = output.into_shape_vec::<f32, 3>()?;

        // The sum of the tokens' vectors points the same way as their mean.
        let mut sum = vec![0.0; dimensions];
        for of_token in of_tokens.chunks_exact(dimensions) {
            sum.iter_mut().zip(of_token).for_each(|(sum, value)| *sum += value);
        }
        Ok(sum)
    }
}
