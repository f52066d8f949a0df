/** Loads a shared inbox from three JVMs. Start reading at {@code InboxRoutes}. */
@NullMarked
package io.github.clickhouselock.examples.reload;

import org.jspecify.annotations.NullMarked;
