package qavren.recorder;

import java.lang.instrument.ClassFileTransformer;
import java.security.ProtectionDomain;
import java.util.Arrays;
import java.util.List;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;

/** Chooses the few methods of ORT that call {@link Hooks}, and what they pass. */
public final class Weaver implements ClassFileTransformer, Opcodes {
  private static final String PACKAGE = "ai/onnxruntime/";
  private static final String SESSION = PACKAGE + "OrtSession";
  private static final String ENVIRONMENT = PACKAGE + "OrtEnvironment";
  private static final String ALLOCATOR = "L" + PACKAGE + "OrtAllocator;";
  private static final List<String> VALUES =
      Arrays.asList(PACKAGE + "OnnxTensor", PACKAGE + "OnnxSequence", PACKAGE + "OnnxMap");

  @Override
  public byte[] transform(
      ClassLoader loader, String owner, Class<?> redefined, ProtectionDomain domain, byte[] code) {
    if (owner == null
        || !(owner.startsWith(SESSION) || owner.equals(ENVIRONMENT) || VALUES.contains(owner))) {
      return null;
    }
    try {
      Class.forName(Hooks.class.getName(), false, loader); // or the woven code would throw
      ClassReader reader = new ClassReader(code);
      ClassWriter writer = new ClassWriter(reader, ClassWriter.COMPUTE_MAXS);
      int runArguments = mostArgumentsOfRun(reader);
      reader.accept(
          new ClassVisitor(ASM9, writer) {
            @Override
            public MethodVisitor visitMethod(
                int access, String name, String descriptor, String generics, String[] thrown) {
              MethodVisitor plain = super.visitMethod(access, name, descriptor, generics, thrown);
              WeaverAdvice advice = new WeaverAdvice(plain, descriptor);
              if (isRun(access, name) && argumentsIn(descriptor) == runArguments) {
                return advice
                    .atEntry("running", 0, 1, runArguments) // this, the inputs, the run options
                    .withResult("ran")
                    .withThrown("threw");
              }
              return advised(advice, owner, access, name, descriptor);
            }
          },
          0);
      return writer.toByteArray();
    } catch (Throwable problem) {
      Hooks.complain(problem);
      return null;
    }
  }

  private static WeaverAdvice advised(
      WeaverAdvice advice, String owner, int access, String name, String descriptor) {
    if (owner.equals(ENVIRONMENT)) {
      // Every other overload ends in one that takes this, the model, an allocator and the options.
      boolean loads = name.equals("createSession") && descriptor.contains(ALLOCATOR);
      return loads ? advice.withResult("opened", 0, 1, 3).withThrown("notOpened", 0, 1, 3) : advice;
    }
    if (VALUES.contains(owner)) {
      if (name.equals("close") && descriptor.equals("()V")) {
        return advice.atEntry("closing", 0);
      }
      boolean mayTakeText =
          descriptor.contains(ALLOCATOR + "Ljava/lang/Object;")
              || descriptor.contains(ALLOCATOR + "[Ljava/lang/String;");
      return name.equals("createTensor") && mayTakeText ? advice.withResult("created", 2) : advice;
    }
    boolean setter = access == ACC_PUBLIC && descriptor.endsWith(")V") && !name.equals("<init>");
    boolean matters =
        owner.endsWith("$SessionOptions")
            ? !name.equals("close")
            : owner.endsWith("$RunOptions") && name.startsWith("add");
    return setter && matters ? advice.withArguments("called", name) : advice;
  }

  /** Every overload of run() ends in the longest, which has grown from release to release. */
  private static int mostArgumentsOfRun(ClassReader reader) {
    int[] most = {0};
    reader.accept(
        new ClassVisitor(ASM9) {
          @Override
          public MethodVisitor visitMethod(
              int access, String name, String descriptor, String generics, String[] thrown) {
            if (isRun(access, name) && descriptor.contains("$RunOptions;)")) {
              most[0] = Math.max(most[0], argumentsIn(descriptor));
            }
            return null;
          }
        },
        ClassReader.SKIP_CODE);
    return most[0] == 0 ? -1 : most[0];
  }

  private static boolean isRun(int access, String name) {
    return (access & ACC_PUBLIC) != 0 && name.equals("run");
  }

  private static int argumentsIn(String descriptor) {
    return Type.getArgumentTypes(descriptor).length;
  }
}
