<abi-corpus version='2.1'>
  <elf-function-symbols>
    <elf-symbol name='hearth_array_affine_weights' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_attention' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_binary' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_borrow' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_cast' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_check' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_concatenate' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_context_create' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_context_describe' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_context_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_context_sweep' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_copy' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_eval' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_keep' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_layer_norm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_linear' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_matmul' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_reduce' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_reshape' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_rms_norm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_rope' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_rope_frequencies' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_scalar' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_slice' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_softmax' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_take' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_tensor' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_transpose' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_unary' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_weights' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_array_where' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_chat' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_classify' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_classify_images' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_convert' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_devices' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_embed' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_error_code' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_error_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_error_message' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_error_status' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_generator_answer' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_generator_append' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_generator_cancel' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_generator_create' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_generator_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_generator_is_done' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_generator_logits' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_generator_next' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_generator_result' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_generator_rewind' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_generator_sequence' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_generator_set_chat' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_generator_set_logits' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_generator_text' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_hub_inspect' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_hub_list' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_hub_remove' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_hub_resolve' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_inspect' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_model_describe' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_model_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_model_open' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_model_open_memory' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_model_profile' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_model_tokenizer' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_option_at' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_options_create' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_options_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_options_on_notice' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_options_set' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_options_set_json' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_request_answer' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_request_cancel' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_request_chat' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_request_complete' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_request_complete_tokens' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_request_create' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_request_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_request_piece' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_request_result' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_request_source' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_rerank' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_score' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_service_create' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_service_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_service_retry_after' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_session_create' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_session_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_session_input' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_session_output' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_session_run' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_template_render' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_tensor_parse' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_text_stream_create' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_text_stream_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_text_stream_push' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_tokenizer_decode' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_tokenizer_describe' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_tokenizer_encode' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_tokenizer_encode_chat' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_tokenizer_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_tokenizer_has_template' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_tokenizer_open' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_tokenizer_piece' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_tokenizer_render_chat' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_type_name' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_type_size' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='hearth_version' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='hearth.c' language='LANG_C11'>
    <type-decl name='bool' size-in-bits='8' id='c894953d'/>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <type-decl name='double' size-in-bits='64' id='a0eb0f08'/>
    <enum-decl name='hearth_binary' id='f6502458'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='HEARTH_ADD' value='1'/>
      <enumerator name='HEARTH_SUBTRACT' value='2'/>
      <enumerator name='HEARTH_MULTIPLY' value='3'/>
      <enumerator name='HEARTH_DIVIDE' value='4'/>
      <enumerator name='HEARTH_POWER' value='5'/>
      <enumerator name='HEARTH_MINIMUM' value='6'/>
      <enumerator name='HEARTH_MAXIMUM' value='7'/>
      <enumerator name='HEARTH_EQUAL' value='8'/>
      <enumerator name='HEARTH_NOT_EQUAL' value='9'/>
      <enumerator name='HEARTH_LESS' value='10'/>
      <enumerator name='HEARTH_LESS_EQUAL' value='11'/>
      <enumerator name='HEARTH_GREATER' value='12'/>
      <enumerator name='HEARTH_GREATER_EQUAL' value='13'/>
      <enumerator name='HEARTH_AND' value='14'/>
      <enumerator name='HEARTH_OR' value='15'/>
    </enum-decl>
    <enum-decl name='hearth_option_scope' id='a51c7c7b'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='HEARTH_SCOPE_MODEL' value='0'/>
      <enumerator name='HEARTH_SCOPE_CALL' value='1'/>
    </enum-decl>
    <enum-decl name='hearth_reduction' id='bd45cd0e'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='HEARTH_SUM' value='1'/>
      <enumerator name='HEARTH_MEAN' value='2'/>
      <enumerator name='HEARTH_PRODUCT' value='3'/>
      <enumerator name='HEARTH_MIN' value='4'/>
      <enumerator name='HEARTH_MAX' value='5'/>
      <enumerator name='HEARTH_LOG_SUM_EXP' value='6'/>
      <enumerator name='HEARTH_ARGMIN' value='7'/>
      <enumerator name='HEARTH_ARGMAX' value='8'/>
    </enum-decl>
    <enum-decl name='hearth_status' id='62ad82db'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='HEARTH_OK' value='0'/>
      <enumerator name='HEARTH_INVALID_INPUT' value='1'/>
      <enumerator name='HEARTH_CONTEXT_EXCEEDED' value='2'/>
      <enumerator name='HEARTH_NOT_FOUND' value='3'/>
      <enumerator name='HEARTH_DAMAGED' value='4'/>
      <enumerator name='HEARTH_UNSUPPORTED' value='5'/>
      <enumerator name='HEARTH_OUT_OF_MEMORY' value='6'/>
      <enumerator name='HEARTH_SYSTEM' value='7'/>
      <enumerator name='HEARTH_NETWORK' value='8'/>
      <enumerator name='HEARTH_DEVICE' value='9'/>
      <enumerator name='HEARTH_CANCELLED' value='10'/>
    </enum-decl>
    <enum-decl name='hearth_type' id='6da7d291'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='HEARTH_FLOAT32' value='1'/>
      <enumerator name='HEARTH_UINT8' value='2'/>
      <enumerator name='HEARTH_INT8' value='3'/>
      <enumerator name='HEARTH_UINT16' value='4'/>
      <enumerator name='HEARTH_INT16' value='5'/>
      <enumerator name='HEARTH_INT32' value='6'/>
      <enumerator name='HEARTH_INT64' value='7'/>
      <enumerator name='HEARTH_STRING' value='8'/>
      <enumerator name='HEARTH_BOOL' value='9'/>
      <enumerator name='HEARTH_FLOAT16' value='10'/>
      <enumerator name='HEARTH_FLOAT64' value='11'/>
      <enumerator name='HEARTH_UINT32' value='12'/>
      <enumerator name='HEARTH_UINT64' value='13'/>
      <enumerator name='HEARTH_BFLOAT16' value='16'/>
    </enum-decl>
    <enum-decl name='hearth_unary' id='b8243d1c'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='HEARTH_NEGATE' value='1'/>
      <enumerator name='HEARTH_ABS' value='2'/>
      <enumerator name='HEARTH_RELU' value='3'/>
      <enumerator name='HEARTH_SQRT' value='4'/>
      <enumerator name='HEARTH_EXP' value='5'/>
      <enumerator name='HEARTH_LOG' value='6'/>
      <enumerator name='HEARTH_SIN' value='7'/>
      <enumerator name='HEARTH_COS' value='8'/>
      <enumerator name='HEARTH_ERF' value='9'/>
      <enumerator name='HEARTH_FLOOR' value='10'/>
      <enumerator name='HEARTH_CEIL' value='11'/>
      <enumerator name='HEARTH_ROUND' value='12'/>
      <enumerator name='HEARTH_TANH' value='13'/>
      <enumerator name='HEARTH_SIGMOID' value='14'/>
      <enumerator name='HEARTH_SILU' value='15'/>
      <enumerator name='HEARTH_GELU' value='16'/>
      <enumerator name='HEARTH_GELU_TANH' value='17'/>
      <enumerator name='HEARTH_NOT' value='18'/>
    </enum-decl>
    <type-decl name='float' size-in-bits='32' id='a6c45d85'/>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <class-decl name='hearth_answer' size-in-bits='896' is-struct='yes' visibility='default' id='55e78b44'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='text' type-id='236ea348' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='tokens' type-id='1f526493' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='token_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='finish_reason' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='score' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='logprobs' type-id='14f78918' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='logprobs_per_token' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='reasoning' type-id='236ea348' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='tool_calls' type-id='2d2c4b26' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='tool_call_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='end_token' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='end_logprobs' type-id='14f78918' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='hearth_hub_model' size-in-bits='256' is-struct='yes' visibility='default' id='4789cf0f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='path' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='format' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='hearth_hub_settings' size-in-bits='448' is-struct='yes' visibility='default' id='1f2ded37'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='cache' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='endpoint' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='token' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='on_progress' type-id='6f2588f1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='on_notice' type-id='c4801fe6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='user' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='hearth_image' size-in-bits='320' is-struct='yes' visibility='default' id='b3381cf7'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='pixels' type-id='9f7200cf' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='width' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='height' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='channels' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='stride' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='hearth_logprob' size-in-bits='64' is-struct='yes' visibility='default' id='02a1dbf3'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='token' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='logprob' type-id='a6c45d85' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='hearth_message' size-in-bits='128' is-struct='yes' visibility='default' id='d13cfc59'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='role' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='content' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='hearth_option_info' size-in-bits='384' is-struct='yes' visibility='default' id='954ddb34'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='scope' type-id='9a50514f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='type' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='range' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='default_value' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='help' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='hearth_port' size-in-bits='448' is-struct='yes' visibility='default' id='58b82b9d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='type' type-id='a9b7e35d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='has_shape' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='rank' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='shape' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='symbols' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='optional' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='labels' type-id='6f5cf5ca' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='hearth_progress' size-in-bits='192' is-struct='yes' visibility='default' id='d9d6c90d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='done' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='total' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='hearth_request_settings' size-in-bits='448' is-struct='yes' visibility='default' id='3e18018d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='options' type-id='eb1e3fdd' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='get_model' type-id='6273d3bb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='return_model' type-id='321b64f8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='on_source' type-id='8108ba0b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='on_answer' type-id='3f22d050' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='user' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='hearth_result' size-in-bits='768' is-struct='yes' visibility='default' id='db0b6c4b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='finish_reason' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='prompt_tokens' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='cached_tokens' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='new_tokens' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='seed' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='provider' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='prompt_seconds' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='decode_seconds' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='decode_steps' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='drafted_tokens' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='accepted_tokens' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='hearth_rows' size-in-bits='576' is-struct='yes' visibility='default' id='384f1217'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='width' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='values' type-id='bc47ccdc' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='labels' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='best' type-id='ee21e71c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='order' type-id='ee21e71c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='tokens' type-id='ee21e71c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='errors' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='statuses' type-id='3eeeaddf' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='hearth_service_settings' size-in-bits='512' is-struct='yes' visibility='default' id='210707d7'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='route' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='model' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='options' type-id='eb1e3fdd' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='remote' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='remote_model' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='remote_key' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='remote_timeout' type-id='a0eb0f08' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='hearth_string' size-in-bits='128' is-struct='yes' visibility='default' id='19510a6b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='data' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='hearth_tensor' size-in-bits='320' is-struct='yes' visibility='default' id='e8300ceb'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='type' type-id='a9b7e35d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='rank' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='shape' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='hearth_tool_call' size-in-bits='192' is-struct='yes' visibility='default' id='448df6bd'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='id' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='arguments' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int32_t' type-id='95e97e5e' id='33f57a65'/>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='__uint32_t' type-id='f0981eeb' id='62f1140c'/>
    <typedef-decl name='__uint64_t' type-id='f0981eec' id='8910171f'/>
    <typedef-decl name='__uint8_t' type-id='002ac4a6' id='c51d6389'/>
    <typedef-decl name='hearth_answer' type-id='55e78b44' id='394551ef'/>
    <typedef-decl name='hearth_answer_callback' type-id='81936f8a' id='ea1feb8b'/>
    <typedef-decl name='hearth_array' type-id='6f05c173' id='3cbcaf56'/>
    <typedef-decl name='hearth_array_context' type-id='706eeb47' id='3444e792'/>
    <typedef-decl name='hearth_binary' type-id='f6502458' id='589220ac'/>
    <typedef-decl name='hearth_convert_callback' type-id='d0bebd96' id='52dfb156'/>
    <typedef-decl name='hearth_error' type-id='43b14dd4' id='d494ed41'/>
    <typedef-decl name='hearth_generator' type-id='2039aeef' id='bff14432'/>
    <typedef-decl name='hearth_hub_model' type-id='4789cf0f' id='0404408e'/>
    <typedef-decl name='hearth_hub_model_callback' type-id='4bd2fd3f' id='0c47bddc'/>
    <typedef-decl name='hearth_hub_settings' type-id='1f2ded37' id='c4df3604'/>
    <typedef-decl name='hearth_image' type-id='b3381cf7' id='7c49440a'/>
    <typedef-decl name='hearth_logits_callback' type-id='1ce1aa4b' id='fb5a8f41'/>
    <typedef-decl name='hearth_logprob' type-id='02a1dbf3' id='780d0df2'/>
    <typedef-decl name='hearth_message' type-id='d13cfc59' id='9d0a54b4'/>
    <typedef-decl name='hearth_model' type-id='26959dcf' id='52848eaa'/>
    <typedef-decl name='hearth_model_callback' type-id='1e084c43' id='f89c60b8'/>
    <typedef-decl name='hearth_notice_callback' type-id='b3738d83' id='315e0b3d'/>
    <typedef-decl name='hearth_option_info' type-id='954ddb34' id='852d2959'/>
    <typedef-decl name='hearth_option_scope' type-id='a51c7c7b' id='9a50514f'/>
    <typedef-decl name='hearth_options' type-id='c9fa181c' id='eb41ead5'/>
    <typedef-decl name='hearth_port' type-id='58b82b9d' id='76228176'/>
    <typedef-decl name='hearth_progress' type-id='d9d6c90d' id='03583d96'/>
    <typedef-decl name='hearth_progress_callback' type-id='b35e7a9f' id='93275914'/>
    <typedef-decl name='hearth_reduction' type-id='bd45cd0e' id='92e4d8c2'/>
    <typedef-decl name='hearth_release_callback' type-id='c5c76c9c' id='882adc9c'/>
    <typedef-decl name='hearth_request' type-id='fec410ff' id='84b380a2'/>
    <typedef-decl name='hearth_request_settings' type-id='3e18018d' id='5c43fc1a'/>
    <typedef-decl name='hearth_result' type-id='db0b6c4b' id='373a5694'/>
    <typedef-decl name='hearth_return_callback' type-id='6831e562' id='3224ed4b'/>
    <typedef-decl name='hearth_rows' type-id='384f1217' id='05526fa8'/>
    <typedef-decl name='hearth_service' type-id='6952da59' id='a277d394'/>
    <typedef-decl name='hearth_service_settings' type-id='210707d7' id='4b74169c'/>
    <typedef-decl name='hearth_session' type-id='1add3456' id='1b2898e7'/>
    <typedef-decl name='hearth_source_callback' type-id='b3738d83' id='3de01a16'/>
    <typedef-decl name='hearth_status' type-id='62ad82db' id='be9c7fbf'/>
    <typedef-decl name='hearth_string' type-id='19510a6b' id='236ea348'/>
    <typedef-decl name='hearth_tensor' type-id='e8300ceb' id='5dddf374'/>
    <typedef-decl name='hearth_text_callback' type-id='4741ebbf' id='0cff655c'/>
    <typedef-decl name='hearth_text_stream' type-id='e3f725ea' id='6821078b'/>
    <typedef-decl name='hearth_tokenizer' type-id='619722e7' id='9706938a'/>
    <typedef-decl name='hearth_tool_call' type-id='448df6bd' id='0fc5f938'/>
    <typedef-decl name='hearth_type' type-id='6da7d291' id='a9b7e35d'/>
    <typedef-decl name='hearth_unary' type-id='b8243d1c' id='6b4b7da0'/>
    <typedef-decl name='int32_t' type-id='33f57a65' id='3ff5601b'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='size_t' type-id='f0981eec' id='b59d7dce'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <typedef-decl name='uint8_t' type-id='c51d6389' id='b96825af'/>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <type-decl name='unsigned char' size-in-bits='8' id='002ac4a6'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eeb'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eec'/>
    <pointer-type-def type-id='a84c031d' size-in-bits='64' id='26a90f95'/>
    <pointer-type-def type-id='26a90f95' size-in-bits='64' id='9b23c9ad'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <qualified-type-def type-id='80f4b756' const='yes' id='b99c00c9'/>
    <pointer-type-def type-id='b99c00c9' size-in-bits='64' id='13956559'/>
    <pointer-type-def type-id='80f4b756' size-in-bits='64' id='7d3cd834'/>
    <qualified-type-def type-id='a6c45d85' const='yes' id='73f3791e'/>
    <pointer-type-def type-id='73f3791e' size-in-bits='64' id='bc47ccdc'/>
    <pointer-type-def type-id='bc47ccdc' size-in-bits='64' id='5b07a742'/>
    <qualified-type-def type-id='394551ef' const='yes' id='6c458d1f'/>
    <pointer-type-def type-id='6c458d1f' size-in-bits='64' id='a67d4a6f'/>
    <qualified-type-def type-id='3cbcaf56' const='yes' id='cc827466'/>
    <pointer-type-def type-id='cc827466' size-in-bits='64' id='3d5d13a4'/>
    <qualified-type-def type-id='3444e792' const='yes' id='339889e2'/>
    <pointer-type-def type-id='339889e2' size-in-bits='64' id='0120e5d8'/>
    <qualified-type-def type-id='d494ed41' const='yes' id='8ffa5f91'/>
    <pointer-type-def type-id='8ffa5f91' size-in-bits='64' id='6224b361'/>
    <qualified-type-def type-id='bff14432' const='yes' id='50040502'/>
    <pointer-type-def type-id='50040502' size-in-bits='64' id='1e541df8'/>
    <qualified-type-def type-id='0404408e' const='yes' id='900ba7fe'/>
    <pointer-type-def type-id='900ba7fe' size-in-bits='64' id='965932bc'/>
    <qualified-type-def type-id='c4df3604' const='yes' id='cb5258d4'/>
    <pointer-type-def type-id='cb5258d4' size-in-bits='64' id='10a217da'/>
    <qualified-type-def type-id='7c49440a' const='yes' id='3d7f993a'/>
    <pointer-type-def type-id='3d7f993a' size-in-bits='64' id='dfddf430'/>
    <qualified-type-def type-id='780d0df2' const='yes' id='f4ea61a2'/>
    <pointer-type-def type-id='f4ea61a2' size-in-bits='64' id='14f78918'/>
    <qualified-type-def type-id='9d0a54b4' const='yes' id='6f777624'/>
    <pointer-type-def type-id='6f777624' size-in-bits='64' id='870ed80a'/>
    <qualified-type-def type-id='52848eaa' const='yes' id='383f609a'/>
    <pointer-type-def type-id='383f609a' size-in-bits='64' id='3bc53510'/>
    <qualified-type-def type-id='852d2959' const='yes' id='c69f0f29'/>
    <pointer-type-def type-id='c69f0f29' size-in-bits='64' id='af64a1b9'/>
    <qualified-type-def type-id='eb41ead5' const='yes' id='0ff35ee5'/>
    <pointer-type-def type-id='0ff35ee5' size-in-bits='64' id='eb1e3fdd'/>
    <qualified-type-def type-id='76228176' const='yes' id='33572ae6'/>
    <pointer-type-def type-id='33572ae6' size-in-bits='64' id='9e385f24'/>
    <qualified-type-def type-id='03583d96' const='yes' id='6ced7e86'/>
    <pointer-type-def type-id='6ced7e86' size-in-bits='64' id='25de68c4'/>
    <qualified-type-def type-id='84b380a2' const='yes' id='044255f2'/>
    <pointer-type-def type-id='044255f2' size-in-bits='64' id='8c6d2308'/>
    <qualified-type-def type-id='5c43fc1a' const='yes' id='77fdad2a'/>
    <pointer-type-def type-id='77fdad2a' size-in-bits='64' id='e4575700'/>
    <qualified-type-def type-id='a277d394' const='yes' id='90f918a4'/>
    <pointer-type-def type-id='90f918a4' size-in-bits='64' id='c621a78a'/>
    <qualified-type-def type-id='4b74169c' const='yes' id='8849fc6c'/>
    <pointer-type-def type-id='8849fc6c' size-in-bits='64' id='d2782232'/>
    <qualified-type-def type-id='1b2898e7' const='yes' id='e1b16937'/>
    <pointer-type-def type-id='e1b16937' size-in-bits='64' id='674878a7'/>
    <qualified-type-def type-id='be9c7fbf' const='yes' id='9f96822f'/>
    <pointer-type-def type-id='9f96822f' size-in-bits='64' id='3eeeaddf'/>
    <qualified-type-def type-id='236ea348' const='yes' id='ff854578'/>
    <pointer-type-def type-id='ff854578' size-in-bits='64' id='90cc2016'/>
    <qualified-type-def type-id='5dddf374' const='yes' id='b7aa7964'/>
    <pointer-type-def type-id='b7aa7964' size-in-bits='64' id='6f5cf5ca'/>
    <qualified-type-def type-id='9706938a' const='yes' id='61b4845a'/>
    <pointer-type-def type-id='61b4845a' size-in-bits='64' id='3f2c7c50'/>
    <qualified-type-def type-id='0fc5f938' const='yes' id='c6ef9828'/>
    <pointer-type-def type-id='c6ef9828' size-in-bits='64' id='2d2c4b26'/>
    <qualified-type-def type-id='95e97e5e' const='yes' id='2448a865'/>
    <pointer-type-def type-id='2448a865' size-in-bits='64' id='6d60f45d'/>
    <qualified-type-def type-id='3ff5601b' const='yes' id='922df12b'/>
    <pointer-type-def type-id='922df12b' size-in-bits='64' id='1f526493'/>
    <qualified-type-def type-id='9da381c4' const='yes' id='f07b7694'/>
    <pointer-type-def type-id='f07b7694' size-in-bits='64' id='505bed1a'/>
    <qualified-type-def type-id='b59d7dce' const='yes' id='d0fa5dde'/>
    <pointer-type-def type-id='d0fa5dde' size-in-bits='64' id='ee21e71c'/>
    <qualified-type-def type-id='b96825af' const='yes' id='2b61797f'/>
    <pointer-type-def type-id='2b61797f' size-in-bits='64' id='9f7200cf'/>
    <pointer-type-def type-id='ea1feb8b' size-in-bits='64' id='3f22d050'/>
    <pointer-type-def type-id='3cbcaf56' size-in-bits='64' id='953baa73'/>
    <qualified-type-def type-id='953baa73' const='yes' id='24559f88'/>
    <pointer-type-def type-id='24559f88' size-in-bits='64' id='d4ca4c06'/>
    <pointer-type-def type-id='3444e792' size-in-bits='64' id='ce2b5e2f'/>
    <pointer-type-def type-id='ce2b5e2f' size-in-bits='64' id='934501df'/>
    <pointer-type-def type-id='52dfb156' size-in-bits='64' id='0ddee4ed'/>
    <pointer-type-def type-id='d494ed41' size-in-bits='64' id='4f028d72'/>
    <pointer-type-def type-id='bff14432' size-in-bits='64' id='01ffff67'/>
    <pointer-type-def type-id='01ffff67' size-in-bits='64' id='72fee637'/>
    <pointer-type-def type-id='0404408e' size-in-bits='64' id='ade1ed77'/>
    <pointer-type-def type-id='ade1ed77' size-in-bits='64' id='17a8a967'/>
    <pointer-type-def type-id='0c47bddc' size-in-bits='64' id='51e6371b'/>
    <pointer-type-def type-id='fb5a8f41' size-in-bits='64' id='6e9a4fa6'/>
    <pointer-type-def type-id='52848eaa' size-in-bits='64' id='78e83dd7'/>
    <pointer-type-def type-id='78e83dd7' size-in-bits='64' id='52999547'/>
    <pointer-type-def type-id='f89c60b8' size-in-bits='64' id='6273d3bb'/>
    <pointer-type-def type-id='315e0b3d' size-in-bits='64' id='c4801fe6'/>
    <pointer-type-def type-id='eb41ead5' size-in-bits='64' id='672adf8a'/>
    <pointer-type-def type-id='672adf8a' size-in-bits='64' id='087e08e0'/>
    <pointer-type-def type-id='93275914' size-in-bits='64' id='6f2588f1'/>
    <pointer-type-def type-id='882adc9c' size-in-bits='64' id='c9d1e447'/>
    <pointer-type-def type-id='84b380a2' size-in-bits='64' id='40fff8b7'/>
    <pointer-type-def type-id='40fff8b7' size-in-bits='64' id='eff45f27'/>
    <pointer-type-def type-id='373a5694' size-in-bits='64' id='7913413b'/>
    <pointer-type-def type-id='3224ed4b' size-in-bits='64' id='321b64f8'/>
    <pointer-type-def type-id='05526fa8' size-in-bits='64' id='41373eaf'/>
    <pointer-type-def type-id='41373eaf' size-in-bits='64' id='2ef76b5f'/>
    <pointer-type-def type-id='a277d394' size-in-bits='64' id='00dce061'/>
    <pointer-type-def type-id='00dce061' size-in-bits='64' id='a6b51611'/>
    <pointer-type-def type-id='1b2898e7' size-in-bits='64' id='fe08dbac'/>
    <pointer-type-def type-id='fe08dbac' size-in-bits='64' id='6df193f2'/>
    <pointer-type-def type-id='3de01a16' size-in-bits='64' id='8108ba0b'/>
    <pointer-type-def type-id='5dddf374' size-in-bits='64' id='e04388eb'/>
    <pointer-type-def type-id='e04388eb' size-in-bits='64' id='cb5047d3'/>
    <pointer-type-def type-id='0cff655c' size-in-bits='64' id='0dacb655'/>
    <pointer-type-def type-id='6821078b' size-in-bits='64' id='04f7fb38'/>
    <pointer-type-def type-id='04f7fb38' size-in-bits='64' id='e4603d56'/>
    <pointer-type-def type-id='9706938a' size-in-bits='64' id='f70a8c4f'/>
    <pointer-type-def type-id='f70a8c4f' size-in-bits='64' id='4a9b02ff'/>
    <pointer-type-def type-id='3ff5601b' size-in-bits='64' id='4aafb922'/>
    <pointer-type-def type-id='4aafb922' size-in-bits='64' id='9aa04798'/>
    <pointer-type-def type-id='b59d7dce' size-in-bits='64' id='78c01427'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <class-decl name='hearth_array' is-struct='yes' visibility='default' is-declaration-only='yes' id='6f05c173'/>
    <class-decl name='hearth_array_context' is-struct='yes' visibility='default' is-declaration-only='yes' id='706eeb47'/>
    <class-decl name='hearth_error' is-struct='yes' visibility='default' is-declaration-only='yes' id='43b14dd4'/>
    <class-decl name='hearth_generator' is-struct='yes' visibility='default' is-declaration-only='yes' id='2039aeef'/>
    <class-decl name='hearth_model' is-struct='yes' visibility='default' is-declaration-only='yes' id='26959dcf'/>
    <class-decl name='hearth_options' is-struct='yes' visibility='default' is-declaration-only='yes' id='c9fa181c'/>
    <class-decl name='hearth_request' is-struct='yes' visibility='default' is-declaration-only='yes' id='fec410ff'/>
    <class-decl name='hearth_service' is-struct='yes' visibility='default' is-declaration-only='yes' id='6952da59'/>
    <class-decl name='hearth_session' is-struct='yes' visibility='default' is-declaration-only='yes' id='1add3456'/>
    <class-decl name='hearth_text_stream' is-struct='yes' visibility='default' is-declaration-only='yes' id='e3f725ea'/>
    <class-decl name='hearth_tokenizer' is-struct='yes' visibility='default' is-declaration-only='yes' id='619722e7'/>
    <type-decl name='void' id='48b5725f'/>
    <function-decl name='hearth_version' mangled-name='hearth_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_version'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='hearth_free' mangled-name='hearth_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_free'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='hearth_error_status' mangled-name='hearth_error_status' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_error_status'>
      <parameter type-id='6224b361'/>
      <return type-id='be9c7fbf'/>
    </function-decl>
    <function-decl name='hearth_error_code' mangled-name='hearth_error_code' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_error_code'>
      <parameter type-id='6224b361'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='hearth_error_message' mangled-name='hearth_error_message' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_error_message'>
      <parameter type-id='6224b361'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='hearth_error_free' mangled-name='hearth_error_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_error_free'>
      <parameter type-id='4f028d72'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='hearth_option_at' mangled-name='hearth_option_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_option_at'>
      <parameter type-id='b59d7dce'/>
      <return type-id='af64a1b9'/>
    </function-decl>
    <function-decl name='hearth_options_create' mangled-name='hearth_options_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_options_create'>
      <parameter type-id='087e08e0'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_options_set' mangled-name='hearth_options_set' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_options_set'>
      <parameter type-id='672adf8a'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_options_set_json' mangled-name='hearth_options_set_json' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_options_set_json'>
      <parameter type-id='672adf8a'/>
      <parameter type-id='80f4b756'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_options_on_notice' mangled-name='hearth_options_on_notice' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_options_on_notice'>
      <parameter type-id='672adf8a'/>
      <parameter type-id='c4801fe6'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='hearth_options_free' mangled-name='hearth_options_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_options_free'>
      <parameter type-id='672adf8a'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='hearth_model_open' mangled-name='hearth_model_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_model_open'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='eb1e3fdd'/>
      <parameter type-id='52999547'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_model_open_memory' mangled-name='hearth_model_open_memory' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_model_open_memory'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eb1e3fdd'/>
      <parameter type-id='52999547'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_model_describe' mangled-name='hearth_model_describe' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_model_describe'>
      <parameter type-id='3bc53510'/>
      <parameter type-id='9b23c9ad'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_model_profile' mangled-name='hearth_model_profile' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_model_profile'>
      <parameter type-id='3bc53510'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9b23c9ad'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_model_free' mangled-name='hearth_model_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_model_free'>
      <parameter type-id='78e83dd7'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='hearth_inspect' mangled-name='hearth_inspect' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_inspect'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='eb1e3fdd'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9b23c9ad'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_devices' mangled-name='hearth_devices' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_devices'>
      <parameter type-id='eb1e3fdd'/>
      <parameter type-id='9b23c9ad'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_convert' mangled-name='hearth_convert' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_convert'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='eb1e3fdd'/>
      <parameter type-id='0ddee4ed'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_chat' mangled-name='hearth_chat' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_chat'>
      <parameter type-id='78e83dd7'/>
      <parameter type-id='870ed80a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eb1e3fdd'/>
      <parameter type-id='0dacb655'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_tokenizer_open' mangled-name='hearth_tokenizer_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_tokenizer_open'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='eb1e3fdd'/>
      <parameter type-id='4a9b02ff'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_model_tokenizer' mangled-name='hearth_model_tokenizer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_model_tokenizer'>
      <parameter type-id='78e83dd7'/>
      <parameter type-id='4a9b02ff'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_tokenizer_encode' mangled-name='hearth_tokenizer_encode' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_tokenizer_encode'>
      <parameter type-id='3f2c7c50'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='9aa04798'/>
      <parameter type-id='78c01427'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_tokenizer_decode' mangled-name='hearth_tokenizer_decode' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_tokenizer_decode'>
      <parameter type-id='3f2c7c50'/>
      <parameter type-id='1f526493'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='9b23c9ad'/>
      <parameter type-id='78c01427'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_tokenizer_piece' mangled-name='hearth_tokenizer_piece' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_tokenizer_piece'>
      <parameter type-id='3f2c7c50'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='7d3cd834'/>
      <parameter type-id='78c01427'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_tokenizer_describe' mangled-name='hearth_tokenizer_describe' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_tokenizer_describe'>
      <parameter type-id='3f2c7c50'/>
      <parameter type-id='9b23c9ad'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_tokenizer_free' mangled-name='hearth_tokenizer_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_tokenizer_free'>
      <parameter type-id='f70a8c4f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='hearth_tokenizer_has_template' mangled-name='hearth_tokenizer_has_template' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_tokenizer_has_template'>
      <parameter type-id='3f2c7c50'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='hearth_tokenizer_render_chat' mangled-name='hearth_tokenizer_render_chat' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_tokenizer_render_chat'>
      <parameter type-id='3f2c7c50'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9b23c9ad'/>
      <parameter type-id='78c01427'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_tokenizer_encode_chat' mangled-name='hearth_tokenizer_encode_chat' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_tokenizer_encode_chat'>
      <parameter type-id='3f2c7c50'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9aa04798'/>
      <parameter type-id='78c01427'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_template_render' mangled-name='hearth_template_render' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_template_render'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9b23c9ad'/>
      <parameter type-id='78c01427'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_text_stream_create' mangled-name='hearth_text_stream_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_text_stream_create'>
      <parameter type-id='f70a8c4f'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='e4603d56'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_text_stream_push' mangled-name='hearth_text_stream_push' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_text_stream_push'>
      <parameter type-id='04f7fb38'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='7d3cd834'/>
      <parameter type-id='78c01427'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_text_stream_free' mangled-name='hearth_text_stream_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_text_stream_free'>
      <parameter type-id='04f7fb38'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='hearth_generator_create' mangled-name='hearth_generator_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_generator_create'>
      <parameter type-id='78e83dd7'/>
      <parameter type-id='eb1e3fdd'/>
      <parameter type-id='72fee637'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_generator_append' mangled-name='hearth_generator_append' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_generator_append'>
      <parameter type-id='01ffff67'/>
      <parameter type-id='1f526493'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_generator_rewind' mangled-name='hearth_generator_rewind' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_generator_rewind'>
      <parameter type-id='01ffff67'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_generator_set_chat' mangled-name='hearth_generator_set_chat' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_generator_set_chat'>
      <parameter type-id='01ffff67'/>
      <parameter type-id='80f4b756'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_generator_next' mangled-name='hearth_generator_next' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_generator_next'>
      <parameter type-id='01ffff67'/>
      <parameter type-id='4aafb922'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_generator_is_done' mangled-name='hearth_generator_is_done' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_generator_is_done'>
      <parameter type-id='1e541df8'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='hearth_generator_text' mangled-name='hearth_generator_text' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_generator_text'>
      <parameter type-id='1e541df8'/>
      <parameter type-id='78c01427'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='hearth_generator_sequence' mangled-name='hearth_generator_sequence' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_generator_sequence'>
      <parameter type-id='1e541df8'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='78c01427'/>
      <return type-id='1f526493'/>
    </function-decl>
    <function-decl name='hearth_generator_logits' mangled-name='hearth_generator_logits' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_generator_logits'>
      <parameter type-id='01ffff67'/>
      <parameter type-id='5b07a742'/>
      <parameter type-id='78c01427'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_generator_set_logits' mangled-name='hearth_generator_set_logits' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_generator_set_logits'>
      <parameter type-id='01ffff67'/>
      <parameter type-id='bc47ccdc'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_generator_cancel' mangled-name='hearth_generator_cancel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_generator_cancel'>
      <parameter type-id='01ffff67'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='hearth_generator_answer' mangled-name='hearth_generator_answer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_generator_answer'>
      <parameter type-id='1e541df8'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='a67d4a6f'/>
    </function-decl>
    <function-decl name='hearth_generator_result' mangled-name='hearth_generator_result' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_generator_result'>
      <parameter type-id='1e541df8'/>
      <parameter type-id='7913413b'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='hearth_generator_free' mangled-name='hearth_generator_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_generator_free'>
      <parameter type-id='01ffff67'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='hearth_score' mangled-name='hearth_score' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_score'>
      <parameter type-id='78e83dd7'/>
      <parameter type-id='1f526493'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eb1e3fdd'/>
      <parameter type-id='6e9a4fa6'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_type_name' mangled-name='hearth_type_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_type_name'>
      <parameter type-id='a9b7e35d'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='hearth_type_size' mangled-name='hearth_type_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_type_size'>
      <parameter type-id='a9b7e35d'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='hearth_tensor_parse' mangled-name='hearth_tensor_parse' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_tensor_parse'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='cb5047d3'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_session_create' mangled-name='hearth_session_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_session_create'>
      <parameter type-id='78e83dd7'/>
      <parameter type-id='eb1e3fdd'/>
      <parameter type-id='6df193f2'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_session_input' mangled-name='hearth_session_input' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_session_input'>
      <parameter type-id='674878a7'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='9e385f24'/>
    </function-decl>
    <function-decl name='hearth_session_output' mangled-name='hearth_session_output' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_session_output'>
      <parameter type-id='674878a7'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='9e385f24'/>
    </function-decl>
    <function-decl name='hearth_session_run' mangled-name='hearth_session_run' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_session_run'>
      <parameter type-id='fe08dbac'/>
      <parameter type-id='6f5cf5ca'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='13956559'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='cb5047d3'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_session_free' mangled-name='hearth_session_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_session_free'>
      <parameter type-id='fe08dbac'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='hearth_classify' mangled-name='hearth_classify' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_classify'>
      <parameter type-id='78e83dd7'/>
      <parameter type-id='90cc2016'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eb1e3fdd'/>
      <parameter type-id='2ef76b5f'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_embed' mangled-name='hearth_embed' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_embed'>
      <parameter type-id='78e83dd7'/>
      <parameter type-id='90cc2016'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eb1e3fdd'/>
      <parameter type-id='2ef76b5f'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_rerank' mangled-name='hearth_rerank' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_rerank'>
      <parameter type-id='78e83dd7'/>
      <parameter type-id='236ea348'/>
      <parameter type-id='90cc2016'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eb1e3fdd'/>
      <parameter type-id='2ef76b5f'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_classify_images' mangled-name='hearth_classify_images' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_classify_images'>
      <parameter type-id='78e83dd7'/>
      <parameter type-id='dfddf430'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eb1e3fdd'/>
      <parameter type-id='2ef76b5f'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_array_context_create' mangled-name='hearth_array_context_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_context_create'>
      <parameter type-id='eb1e3fdd'/>
      <parameter type-id='934501df'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_array_context_sweep' mangled-name='hearth_array_context_sweep' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_context_sweep'>
      <parameter type-id='ce2b5e2f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='hearth_array_context_describe' mangled-name='hearth_array_context_describe' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_context_describe'>
      <parameter type-id='0120e5d8'/>
      <parameter type-id='9b23c9ad'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_array_context_free' mangled-name='hearth_array_context_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_context_free'>
      <parameter type-id='ce2b5e2f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='hearth_array_keep' mangled-name='hearth_array_keep' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_keep'>
      <parameter type-id='953baa73'/>
      <return type-id='953baa73'/>
    </function-decl>
    <function-decl name='hearth_array_free' mangled-name='hearth_array_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_free'>
      <parameter type-id='953baa73'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='hearth_array_check' mangled-name='hearth_array_check' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_check'>
      <parameter type-id='3d5d13a4'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_array_tensor' mangled-name='hearth_array_tensor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_tensor'>
      <parameter type-id='3d5d13a4'/>
      <return type-id='6f5cf5ca'/>
    </function-decl>
    <function-decl name='hearth_array_eval' mangled-name='hearth_array_eval' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_eval'>
      <parameter type-id='d4ca4c06'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_array_borrow' mangled-name='hearth_array_borrow' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_borrow'>
      <parameter type-id='ce2b5e2f'/>
      <parameter type-id='6f5cf5ca'/>
      <parameter type-id='c9d1e447'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='953baa73'/>
    </function-decl>
    <function-decl name='hearth_array_copy' mangled-name='hearth_array_copy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_copy'>
      <parameter type-id='ce2b5e2f'/>
      <parameter type-id='6f5cf5ca'/>
      <return type-id='953baa73'/>
    </function-decl>
    <function-decl name='hearth_array_scalar' mangled-name='hearth_array_scalar' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_scalar'>
      <parameter type-id='ce2b5e2f'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='953baa73'/>
    </function-decl>
    <function-decl name='hearth_array_weights' mangled-name='hearth_array_weights' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_weights'>
      <parameter type-id='953baa73'/>
      <parameter type-id='80f4b756'/>
      <return type-id='953baa73'/>
    </function-decl>
    <function-decl name='hearth_array_affine_weights' mangled-name='hearth_array_affine_weights' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_affine_weights'>
      <parameter type-id='953baa73'/>
      <parameter type-id='953baa73'/>
      <parameter type-id='953baa73'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='953baa73'/>
    </function-decl>
    <function-decl name='hearth_array_unary' mangled-name='hearth_array_unary' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_unary'>
      <parameter type-id='6b4b7da0'/>
      <parameter type-id='953baa73'/>
      <return type-id='953baa73'/>
    </function-decl>
    <function-decl name='hearth_array_binary' mangled-name='hearth_array_binary' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_binary'>
      <parameter type-id='589220ac'/>
      <parameter type-id='953baa73'/>
      <parameter type-id='953baa73'/>
      <return type-id='953baa73'/>
    </function-decl>
    <function-decl name='hearth_array_where' mangled-name='hearth_array_where' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_where'>
      <parameter type-id='953baa73'/>
      <parameter type-id='953baa73'/>
      <parameter type-id='953baa73'/>
      <return type-id='953baa73'/>
    </function-decl>
    <function-decl name='hearth_array_cast' mangled-name='hearth_array_cast' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_cast'>
      <parameter type-id='953baa73'/>
      <parameter type-id='a9b7e35d'/>
      <return type-id='953baa73'/>
    </function-decl>
    <function-decl name='hearth_array_reduce' mangled-name='hearth_array_reduce' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_reduce'>
      <parameter type-id='92e4d8c2'/>
      <parameter type-id='953baa73'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='c894953d'/>
      <return type-id='953baa73'/>
    </function-decl>
    <function-decl name='hearth_array_softmax' mangled-name='hearth_array_softmax' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_softmax'>
      <parameter type-id='953baa73'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='953baa73'/>
    </function-decl>
    <function-decl name='hearth_array_reshape' mangled-name='hearth_array_reshape' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_reshape'>
      <parameter type-id='953baa73'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='953baa73'/>
    </function-decl>
    <function-decl name='hearth_array_transpose' mangled-name='hearth_array_transpose' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_transpose'>
      <parameter type-id='953baa73'/>
      <parameter type-id='6d60f45d'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='953baa73'/>
    </function-decl>
    <function-decl name='hearth_array_slice' mangled-name='hearth_array_slice' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_slice'>
      <parameter type-id='953baa73'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <return type-id='953baa73'/>
    </function-decl>
    <function-decl name='hearth_array_concatenate' mangled-name='hearth_array_concatenate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_concatenate'>
      <parameter type-id='d4ca4c06'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='953baa73'/>
    </function-decl>
    <function-decl name='hearth_array_take' mangled-name='hearth_array_take' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_take'>
      <parameter type-id='953baa73'/>
      <parameter type-id='953baa73'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='953baa73'/>
    </function-decl>
    <function-decl name='hearth_array_matmul' mangled-name='hearth_array_matmul' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_matmul'>
      <parameter type-id='953baa73'/>
      <parameter type-id='953baa73'/>
      <return type-id='953baa73'/>
    </function-decl>
    <function-decl name='hearth_array_linear' mangled-name='hearth_array_linear' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_linear'>
      <parameter type-id='953baa73'/>
      <parameter type-id='953baa73'/>
      <parameter type-id='953baa73'/>
      <return type-id='953baa73'/>
    </function-decl>
    <function-decl name='hearth_array_layer_norm' mangled-name='hearth_array_layer_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_layer_norm'>
      <parameter type-id='953baa73'/>
      <parameter type-id='953baa73'/>
      <parameter type-id='953baa73'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='953baa73'/>
    </function-decl>
    <function-decl name='hearth_array_rms_norm' mangled-name='hearth_array_rms_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_rms_norm'>
      <parameter type-id='953baa73'/>
      <parameter type-id='953baa73'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='953baa73'/>
    </function-decl>
    <function-decl name='hearth_array_rope_frequencies' mangled-name='hearth_array_rope_frequencies' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_rope_frequencies'>
      <parameter type-id='ce2b5e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='953baa73'/>
    </function-decl>
    <function-decl name='hearth_array_rope' mangled-name='hearth_array_rope' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_rope'>
      <parameter type-id='953baa73'/>
      <parameter type-id='953baa73'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='c894953d'/>
      <return type-id='953baa73'/>
    </function-decl>
    <function-decl name='hearth_array_attention' mangled-name='hearth_array_attention' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_array_attention'>
      <parameter type-id='953baa73'/>
      <parameter type-id='953baa73'/>
      <parameter type-id='953baa73'/>
      <parameter type-id='953baa73'/>
      <parameter type-id='a6c45d85'/>
      <parameter type-id='c894953d'/>
      <return type-id='953baa73'/>
    </function-decl>
    <function-decl name='hearth_hub_resolve' mangled-name='hearth_hub_resolve' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_hub_resolve'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='10a217da'/>
      <parameter type-id='17a8a967'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_hub_inspect' mangled-name='hearth_hub_inspect' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_hub_inspect'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='10a217da'/>
      <parameter type-id='eb1e3fdd'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9b23c9ad'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_hub_list' mangled-name='hearth_hub_list' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_hub_list'>
      <parameter type-id='10a217da'/>
      <parameter type-id='51e6371b'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_hub_remove' mangled-name='hearth_hub_remove' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_hub_remove'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='10a217da'/>
      <parameter type-id='17a8a967'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_service_create' mangled-name='hearth_service_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_service_create'>
      <parameter type-id='d2782232'/>
      <parameter type-id='a6b51611'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_service_retry_after' mangled-name='hearth_service_retry_after' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_service_retry_after'>
      <parameter type-id='c621a78a'/>
      <return type-id='a0eb0f08'/>
    </function-decl>
    <function-decl name='hearth_service_free' mangled-name='hearth_service_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_service_free'>
      <parameter type-id='00dce061'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='hearth_request_create' mangled-name='hearth_request_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_request_create'>
      <parameter type-id='00dce061'/>
      <parameter type-id='e4575700'/>
      <parameter type-id='eff45f27'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_request_chat' mangled-name='hearth_request_chat' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_request_chat'>
      <parameter type-id='40fff8b7'/>
      <parameter type-id='80f4b756'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_request_complete' mangled-name='hearth_request_complete' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_request_complete'>
      <parameter type-id='40fff8b7'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_request_complete_tokens' mangled-name='hearth_request_complete_tokens' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_request_complete_tokens'>
      <parameter type-id='40fff8b7'/>
      <parameter type-id='1f526493'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_request_cancel' mangled-name='hearth_request_cancel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_request_cancel'>
      <parameter type-id='40fff8b7'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='hearth_request_source' mangled-name='hearth_request_source' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_request_source'>
      <parameter type-id='8c6d2308'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='hearth_request_answer' mangled-name='hearth_request_answer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_request_answer'>
      <parameter type-id='8c6d2308'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='a67d4a6f'/>
    </function-decl>
    <function-decl name='hearth_request_piece' mangled-name='hearth_request_piece' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_request_piece'>
      <parameter type-id='8c6d2308'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='7d3cd834'/>
      <parameter type-id='78c01427'/>
      <return type-id='4f028d72'/>
    </function-decl>
    <function-decl name='hearth_request_result' mangled-name='hearth_request_result' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_request_result'>
      <parameter type-id='8c6d2308'/>
      <parameter type-id='7913413b'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='hearth_request_free' mangled-name='hearth_request_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='hearth_request_free'>
      <parameter type-id='40fff8b7'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-type size-in-bits='64' id='4741ebbf'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='4bd2fd3f'>
      <parameter type-id='965932bc'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='b35e7a9f'>
      <parameter type-id='25de68c4'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='1ce1aa4b'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='bc47ccdc'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='81936f8a'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='a67d4a6f'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='d0bebd96'>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='1e084c43'>
      <parameter type-id='52999547'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='4f028d72'/>
    </function-type>
    <function-type size-in-bits='64' id='b3738d83'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='6831e562'>
      <parameter type-id='78e83dd7'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='c5c76c9c'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
</abi-corpus>
