package io.github.clickhouselock.load.model;

/**
 * How far the publish of a load into replicated tables has got, as Keeper has it. Each partition of each move is one step.
 *
 * @param done so many steps have happened for certain
 * @param runner the head under which the next step was begun; empty if it was not. No later one was
 * @param replica the one that it was sent to
 * @param waitsFor why the last node that tried could not go on; empty if none failed so
 */
public record Progress(int done, String runner, String replica, String waitsFor) {
    public static final Progress NONE = new Progress(0, "", "", "");

    public enum Standing {
        UNSENT,
        UNKNOWN,
        SENT
    }

    public boolean isInAStep() {
        return !runner.isEmpty();
    }

    public boolean hasBegun() {
        return done > 0 || isInAStep();
    }

    public Standing of(int step) {
        return step < done ? Standing.SENT : step == done && isInAStep() ? Standing.UNKNOWN : Standing.UNSENT;
    }
}
