import static org.junit.Assert.assertEquals;

import dev.langchain4j.model.embedding.onnx.allminilml6v2q.AllMiniLmL6V2QuantizedEmbeddingModel;
import org.junit.Test;

public class EmbeddingTest {
  @Test
  public void embedsSentences() {
    var model = new AllMiniLmL6V2QuantizedEmbeddingModel();
    for (String sentence : new String[] {"A first sentence.", "Simple is better than complex."}) {
      assertEquals(384, model.embed(sentence).content().dimension());
    }
  }
}
