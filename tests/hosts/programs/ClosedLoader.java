/** A system class loader to which no jar can be added. */
public class ClosedLoader extends ClassLoader {
  public ClosedLoader(ClassLoader parent) {
    super(parent);
  }
}
