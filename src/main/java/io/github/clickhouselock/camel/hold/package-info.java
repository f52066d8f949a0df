/** Internal: which exchange holds which lock, and whether its next step may start. Not a supported API. */
@NullMarked
package io.github.clickhouselock.camel.hold;

import org.jspecify.annotations.NullMarked;
