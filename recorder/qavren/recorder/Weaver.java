package qavren.recorder;

import java.lang.instrument.ClassFileTransformer;
import java.security.ProtectionDomain;
import java.util.function.Consumer;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;

/** Adds a call to {@link Hooks} before the normal returns of a few of ORT's methods. */
public final class Weaver implements ClassFileTransformer, Opcodes {
  private static final String SESSION = "ai/onnxruntime/OrtSession";
  private static final String OBJECT = "Ljava/lang/Object;";
  // Every other overload of run() ends in this one.
  private static final String RUN =
      "(Ljava/util/Map;Ljava/util/Set;Ljava/util/Map;L" + SESSION + "$RunOptions;)";

  @Override
  public byte[] transform(
      ClassLoader loader, String owner, Class<?> redefined, ProtectionDomain domain, byte[] code) {
    if (owner == null || !owner.startsWith(SESSION)) {
      return null;
    }
    try {
      Class.forName(Hooks.class.getName(), false, loader); // or the woven code would throw
      ClassReader reader = new ClassReader(code);
      ClassWriter writer = new ClassWriter(reader, ClassWriter.COMPUTE_MAXS);
      reader.accept(
          new ClassVisitor(ASM9, writer) {
            @Override
            public MethodVisitor visitMethod(
                int access, String name, String descriptor, String generics, String[] thrown) {
              MethodVisitor method = super.visitMethod(access, name, descriptor, generics, thrown);
              Consumer<MethodVisitor> hook = hookFor(owner, access, name, descriptor);
              return hook == null ? method : beforeReturns(method, hook);
            }
          },
          0);
      return writer.toByteArray();
    } catch (Throwable problem) {
      Hooks.complain(problem);
      return null;
    }
  }

  private static Consumer<MethodVisitor> hookFor(
      String owner, int access, String name, String descriptor) {
    if (owner.equals(SESSION)) {
      if (name.equals("<init>") && descriptor.endsWith("$SessionOptions;)V")) {
        return code -> call(code, "opened", 0, 0, 2, 4); // this, the model, the options
      }
      if (name.equals("run") && descriptor.startsWith(RUN)) {
        return code -> {
          code.visitInsn(DUP);
          call(code, "ran", 1, 0, 1, 4); // the result, this, the inputs, the run options
        };
      }
      return null;
    }
    boolean setter = access == ACC_PUBLIC && descriptor.endsWith(")V") && !name.equals("<init>");
    boolean matters =
        owner.endsWith("$SessionOptions")
            ? !name.equals("close")
            : owner.endsWith("$RunOptions") && name.startsWith("add");
    return setter && matters ? code -> reportCall(code, name, descriptor) : null;
  }

  private static MethodVisitor beforeReturns(MethodVisitor method, Consumer<MethodVisitor> hook) {
    return new MethodVisitor(ASM9, method) {
      @Override
      public void visitInsn(int opcode) {
        if (opcode == RETURN || opcode == ARETURN) {
          hook.accept(method);
        }
        super.visitInsn(opcode);
      }
    };
  }

  /** Passes what is on the stack already, and then the given local variables. */
  private static void call(MethodVisitor code, String hook, int onStack, int... variables) {
    StringBuilder descriptor = new StringBuilder("(");
    for (int i = 0; i < onStack + variables.length; i++) {
      descriptor.append(OBJECT);
    }
    for (int variable : variables) {
      code.visitVarInsn(ALOAD, variable);
    }
    code.visitMethodInsn(INVOKESTATIC, "qavren/recorder/Hooks", hook, descriptor + ")V", false);
  }

  private static void reportCall(MethodVisitor code, String name, String descriptor) {
    Type[] types = Type.getArgumentTypes(descriptor);
    code.visitLdcInsn(name);
    code.visitLdcInsn(types.length);
    code.visitTypeInsn(ANEWARRAY, "java/lang/Object");
    for (int i = 0, variable = 1; i < types.length; variable += types[i++].getSize()) {
      code.visitInsn(DUP);
      code.visitLdcInsn(i);
      code.visitVarInsn(types[i].getOpcode(ILOAD), variable);
      box(code, types[i]);
      code.visitInsn(AASTORE);
    }
    call(code, "called", 2, 0);
  }

  private static void box(MethodVisitor code, Type type) {
    if (type.getSort() < Type.ARRAY) {
      String[] boxes = {
        "Void", "Boolean", "Character", "Byte", "Short", "Integer", "Float", "Long", "Double"
      };
      String box = "java/lang/" + boxes[type.getSort()];
      code.visitMethodInsn(INVOKESTATIC, box, "valueOf", "(" + type + ")L" + box + ";", false);
    }
  }
}
