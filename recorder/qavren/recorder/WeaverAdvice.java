package qavren.recorder;

import java.util.Arrays;
import org.objectweb.asm.Label;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;

/**
 * Adds calls of {@link Hooks} to one method. Each hook is given by its name and by the local
 * variables that it gets.
 *
 * <p>The name of this class puts it in the weaver's class loader. It can have no lambdas: for those
 * Java would also load it from the boot class path, where ASM is missing.
 */
final class WeaverAdvice extends MethodVisitor implements Opcodes {
  private static final String OBJECT = "java/lang/Object";
  private static final String THROWABLE = "java/lang/Throwable";

  private final Type[] arguments;
  private final Label start = new Label();
  private Hook onEntry;
  private Hook onResult;
  private Hook onThrown;
  private Hook onSet;
  private String setter;

  private static final class Hook {
    final String name;
    final int[] variables;

    Hook(String name, int... variables) {
      this.name = name;
      this.variables = variables;
    }
  }

  WeaverAdvice(MethodVisitor method, String descriptor) {
    super(ASM9, method);
    arguments = Type.getArgumentTypes(descriptor);
  }

  WeaverAdvice atEntry(String hook, int... variables) {
    onEntry = new Hook(hook, variables);
    return this;
  }

  /** The hook gets the returned object first. */
  WeaverAdvice withResult(String hook, int... variables) {
    onResult = new Hook(hook, variables);
    return this;
  }

  /** The hook gets the exception first. For an instance method that takes only objects. */
  WeaverAdvice withThrown(String hook, int... variables) {
    onThrown = new Hook(hook, variables);
    return this;
  }

  /** At a normal return, the hook gets the method's name, its arguments as an array, and this. */
  WeaverAdvice withArguments(String hook, String name) {
    onSet = new Hook(hook, 0);
    setter = name;
    return this;
  }

  @Override
  public void visitCode() {
    super.visitCode();
    if (onEntry != null) {
      call(onEntry, 0);
    }
    if (onThrown != null) {
      mv.visitLabel(start);
    }
  }

  @Override
  public void visitInsn(int opcode) {
    if (opcode == ARETURN && onResult != null) {
      callWithTop(onResult);
    } else if (opcode == RETURN && onSet != null) {
      mv.visitLdcInsn(setter);
      pushArguments();
      call(onSet, 2);
    }
    super.visitInsn(opcode);
  }

  /** The handler comes last, so that the method's own handlers go first. */
  @Override
  public void visitMaxs(int maxStack, int maxLocals) {
    if (onThrown != null) {
      Label handler = new Label();
      Object[] variables = new Object[1 + arguments.length];
      Arrays.fill(variables, OBJECT);
      mv.visitTryCatchBlock(start, handler, handler, THROWABLE);
      mv.visitLabel(handler);
      mv.visitFrame(F_FULL, variables.length, variables, 1, new Object[] {THROWABLE});
      callWithTop(onThrown);
      mv.visitInsn(ATHROW);
    }
    super.visitMaxs(maxStack, maxLocals);
  }

  private void callWithTop(Hook hook) {
    mv.visitInsn(DUP);
    call(hook, 1);
  }

  /** Passes what is on the stack already, and then the hook's local variables. */
  private void call(Hook hook, int onStack) {
    Type[] parameters = new Type[onStack + hook.variables.length];
    Arrays.fill(parameters, Type.getObjectType(OBJECT));
    for (int variable : hook.variables) {
      mv.visitVarInsn(ALOAD, variable);
    }
    String descriptor = Type.getMethodDescriptor(Type.VOID_TYPE, parameters);
    mv.visitMethodInsn(INVOKESTATIC, "qavren/recorder/Hooks", hook.name, descriptor, false);
  }

  private void pushArguments() {
    mv.visitLdcInsn(arguments.length);
    mv.visitTypeInsn(ANEWARRAY, OBJECT);
    for (int i = 0, variable = 1; i < arguments.length; variable += arguments[i++].getSize()) {
      mv.visitInsn(DUP);
      mv.visitLdcInsn(i);
      mv.visitVarInsn(arguments[i].getOpcode(ILOAD), variable);
      box(arguments[i]);
      mv.visitInsn(AASTORE);
    }
  }

  private void box(Type type) {
    if (type.getSort() < Type.ARRAY) {
      String[] boxes = {
        "Void", "Boolean", "Character", "Byte", "Short", "Integer", "Float", "Long", "Double"
      };
      String box = "java/lang/" + boxes[type.getSort()];
      mv.visitMethodInsn(INVOKESTATIC, box, "valueOf", "(" + type + ")L" + box + ";", false);
    }
  }
}
